; While cProfile is on, a call runs inside a Python frame that has the function's name.

@object_and_words = internal constant [5 x i8] c"OLLL\00"

; `run_call`, inside the entry's named frame if a profiler is on.
define internal ptr @run_visibly(ptr %thread, ptr %entry, ptr %words) alwaysinline {
  %query = load ptr, ptr @lw_process[Process.profiler_query]
  %module = load ptr, ptr @lw_process[Process.profiler_module]
  %argument = load ptr, ptr @lw_process[Process.profiler_argument]
  %profiler = call ptr %query(ptr %module, ptr %argument)
  call void @Py_DecRef(ptr %profiler)
  %off = icmp eq ptr %profiler, @_Py_NoneStruct
  br i1 %off, label %plainly, label %framed
plainly:
  %value = call ptr @run_call(ptr %thread, ptr %entry, ptr %words)
  ret ptr %value
framed:
  %result = call ptr @run_in_frame(ptr %thread, ptr %entry, ptr %words)
  ret ptr %result
}

define internal ptr @run_in_frame(ptr %thread, ptr %entry, ptr %words) noinline cold {
  %frame = load ptr, ptr %entry[Entry.frame]
  %resume = load ptr, ptr @lw_process[Process.resume_call]
  %value = call ptr (ptr, ptr, ...) @PyObject_CallFunction(ptr %frame, ptr @object_and_words, ptr %resume, ptr %thread, ptr %entry, ptr %words)
  %gave_up = icmp eq ptr %value, %frame
  br i1 %gave_up, label %unwrap, label %done
unwrap:
  call void @Py_DecRef(ptr %frame)
  ret ptr %thread
done:
  ret ptr %value
}

; What the frame calls. Only an object can pass through it, so `Entry.frame` stands for giving up.
define ptr @lw_resume_call(ptr %thread, ptr %entry, ptr %words) cold {
  %value = call ptr @run_call(ptr %thread, ptr %entry, ptr %words)
  %gave_up = icmp eq ptr %value, %thread
  br i1 %gave_up, label %wrap, label %done
wrap:
  %frame = load ptr, ptr %entry[Entry.frame]
  call void @Py_IncRef(ptr %frame)
  ret ptr %frame
done:
  ret ptr %value
}
