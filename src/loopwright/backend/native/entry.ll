; The way from Python into any specialisation, and back out for a call-out.
;
; The entry's `self` is a list: the fallback, the address of an `Entry`, what keeps that alive, and
; what repeats a call in CPython.

@entry_name = internal constant [11 x i8] c"loopwright\00"
@entry_method = internal global { ptr, ptr, i32, ptr } {
  ptr @entry_name, ptr @enter, i32 $METH_FASTCALL_KEYWORDS, ptr null
}
@number_and_object = internal constant [3 x i8] c"LN\00"

define ptr @lw_new_callable(ptr %state) {
  %callable = call ptr @PyCFunction_NewEx(ptr @entry_method, ptr %state, ptr null)
  ret ptr %callable
}

define internal ptr @enter(ptr %state, ptr %arguments, i64 %count, ptr %keywords) {
start:
  %items = load ptr, ptr %state[List.items]
  %address.slot = getelementptr ptr, ptr %items, i64 1
  %address = load ptr, ptr %address.slot
  %entry = call ptr @PyLong_AsVoidPtr(ptr %address)
  %expected = load i64, ptr %entry[Entry.argument_count]
  %same_count = icmp eq i64 %count, %expected
  %positional = icmp eq ptr %keywords, null
  %plain = and i1 %same_count, %positional
  br i1 %plain, label %identify, label %pass_on
identify:
  %thread = call ptr @current_thread()
  %nameless = icmp eq ptr %thread, null
  br i1 %nameless, label %no_memory, label %try
no_memory:
  %error = call ptr @PyErr_NoMemory()
  ret ptr %error
try:
  %result = call ptr @try_entry(ptr %thread, ptr %entry, ptr %arguments)
  %missed = icmp eq ptr %result, %entry
  br i1 %missed, label %declined, label %ran
declined:
  ; A guard that runs Python code may also run a signal handler, which may raise.
  %exception = call ptr @PyErr_Occurred()
  %undisturbed = icmp eq ptr %exception, null
  br i1 %undisturbed, label %pass_on, label %raised
raised:
  ret ptr null
ran:
  %gave_up = icmp eq ptr %result, %thread
  br i1 %gave_up, label %pass_on, label %done
done:
  ret ptr %result
pass_on:
  %which = phi i64 [0, %start], [0, %declined], [3, %ran]
  %fallback.slot = getelementptr ptr, ptr %items, i64 %which
  %fallback = load ptr, ptr %fallback.slot
  call void @Py_IncRef(ptr %fallback)
  %answer = call ptr @PyObject_Vectorcall(ptr %fallback, ptr %arguments, i64 %count, ptr %keywords)
  call void @Py_DecRef(ptr %fallback)
  ret ptr %answer
}

; The call's result; null if it raised; `entry` itself if a guard failed; `thread` if it gave up.
;
; Calls may nest, through a call-out or a signal handler; each begins and ends holding the GIL.
define internal ptr @try_entry(ptr %thread, ptr %entry, ptr %arguments) noinline {
  %ring = alloca [$sizeof.Block x i8], align 8
  %heap = alloca [$sizeof.Heap x i8], align 8
  %outer_entry = load ptr, ptr %thread[Thread.entry]
  store ptr %entry, ptr %thread[Thread.entry]
  %outer_ring = call ptr @open_ring(ptr %thread, ptr %ring)
  %outer_heap = call ptr @open_heap(ptr %thread, ptr %heap)
  %result = call ptr @guard_and_run(ptr %thread, ptr %entry, ptr %arguments)
  call void @close_heap(ptr %thread, ptr %outer_heap)
  call void @close_ring(ptr %thread, ptr %outer_ring)
  store ptr %outer_entry, ptr %thread[Thread.entry]
  ret ptr %result
}

define internal ptr @guard_and_run(ptr %thread, ptr %entry, ptr %arguments) {
start:
  %parameter_words = load i64, ptr %entry[Entry.argument_words]
  %input_words = load i64, ptr %entry[Entry.input_words]
  %slot_count = load i64, ptr %entry[Entry.slot_count]
  %word_count = add i64 %parameter_words, %input_words
  %words = alloca i64, i64 %word_count
  %slots = alloca ptr, i64 %slot_count
  store i64 0, ptr %thread[Thread.work]
  %unbox_arguments = load ptr, ptr %entry[Entry.unbox_arguments]
  %typed = call i1 %unbox_arguments(ptr %thread, ptr %arguments, ptr %words)
  br i1 %typed, label %settings, label %miss
settings:
  %quiet = call i1 @errors_are_quiet()
  br i1 %quiet, label %probe, label %miss
probe:
  ; The slots keep the inputs alive, since another thread may rebind their names.
  %slot_bytes = mul i64 %slot_count, 8
  call void @llvm.memset(ptr %slots, i8 0, i64 %slot_bytes, i1 false)
  store ptr %arguments, ptr %slots
  %hold = call i1 @probes_hold(ptr %entry, ptr %slots)
  br i1 %hold, label %check, label %let_go
check:
  %objects = getelementptr ptr, ptr %slots, i64 1
  %rest = getelementptr i64, ptr %words, i64 %parameter_words
  %unbox_inputs = load ptr, ptr %entry[Entry.unbox_inputs]
  %inputs_typed = call i1 %unbox_inputs(ptr %thread, ptr %objects, ptr %rest)
  br i1 %inputs_typed, label %fill, label %let_go
fill:
  %filled = call i1 @fill_instances(ptr %thread)
  br i1 %filled, label %run, label %let_go
run:
  %value = call ptr @run_visibly(ptr %thread, ptr %entry, ptr %words)
  br label %let_go
let_go:
  %result = phi ptr [%entry, %probe], [%entry, %check], [%entry, %fill], [%value, %run], [%result, %drop]
  %held = phi i64 [%slot_count, %probe], [%slot_count, %check], [%slot_count, %fill], [%slot_count, %run], [%fewer, %drop]
  %none = icmp eq i64 %held, 1
  br i1 %none, label %done, label %drop
drop:
  %fewer = sub i64 %held, 1
  %last.slot = getelementptr ptr, ptr %slots, i64 %fewer
  %last = load ptr, ptr %last.slot
  call void @Py_DecRef(ptr %last)
  br label %let_go
done:
  ret ptr %result
miss:
  ret ptr %entry
}

define internal ptr @run_call(ptr %thread, ptr %entry, ptr %words) {
start:
  %result_words = load i64, ptr %entry[Entry.result_words]
  %results = alloca i64, i64 %result_words
  %outer_threads = load i64, ptr %thread[Thread.thread_count]
  %threads = load i64, ptr @lw_process[Process.thread_count]
  store i64 %threads, ptr %thread[Thread.thread_count]
  %limit = call i32 @Py_GetRecursionLimit()
  %depth_limit = sext i32 %limit to i64
  store i64 %depth_limit, ptr %thread[Thread.depth_limit]
  store atomic i64 0, ptr %thread[Thread.pending] monotonic, align 8
  call void @begin_watch(ptr %thread)
  %failed = call i1 @run_timed(ptr %thread, ptr %entry, ptr %words, ptr %results)
  call void @end_watch(ptr %thread)
  br i1 %failed, label %raise, label %box
box:
  %box_result = load ptr, ptr %entry[Entry.box_result]
  %value = call ptr %box_result(ptr %thread, ptr %results)
  br label %done
raise:
  %raised = call i1 @raise_failure(ptr %thread, ptr %entry)
  br i1 %raised, label %done, label %repeat
repeat:
  store i64 %outer_threads, ptr %thread[Thread.thread_count]
  ret ptr %thread
done:
  %boxed = phi ptr [%value, %box], [null, %raise]
  call void @queue_changed(ptr %thread)
  %result = call ptr @update_twins(ptr %thread, ptr %boxed)
  store i64 %outer_threads, ptr %thread[Thread.thread_count]
  ret ptr %result
}

; Runs the kernel, without the GIL unless calls with as much work have been quick: getting the GIL
; back from a busy thread takes milliseconds. Some of the quick calls are timed too.
define internal i1 @run_timed(ptr %thread, ptr %entry, ptr %words, ptr %results) {
start:
  %kernel = load ptr, ptr %entry[Entry.kernel]
  %work = load i64, ptr %thread[Thread.work]
  %quick_work = load i64, ptr %entry[Entry.quick_work]
  %calls = load i64, ptr %entry[Entry.calls]
  %more_calls = add i64 %calls, 1
  store i64 %more_calls, ptr %entry[Entry.calls]
  %long = icmp sgt i64 %work, %quick_work
  %phase = urem i64 %calls, $CALLS_PER_SAMPLE
  %sampled = icmp eq i64 %phase, 0
  %timed = or i1 %long, %sampled
  br i1 %timed, label %time, label %untimed
untimed:
  %stopped = call i1 %kernel(ptr %thread, ptr %words, ptr %results)
  call i1 @take_gil(ptr %thread)
  ret i1 %stopped
time:
  call void @restore_gil(ptr %thread, i1 %long)
  %began = call i64 @nanoseconds()
  %failed = call i1 %kernel(ptr %thread, ptr %words, ptr %results)
  %ended = call i64 @nanoseconds()
  call i1 @take_gil(ptr %thread)
  %elapsed = sub i64 %ended, %began
  store i64 %elapsed, ptr @lw_process[Process.kernel_nanoseconds]
  %quick = icmp slt i64 %elapsed, $QUICK_NANOSECONDS
  %raised = call i64 @llvm.smax(i64 %quick_work, i64 %work)
  %less = sub i64 %work, 1
  %lowered = call i64 @llvm.smin(i64 %quick_work, i64 %less)
  %learnt = select i1 %quick, i64 %raised, i64 %lowered
  store i64 %learnt, ptr %entry[Entry.quick_work]
  ret i1 %failed
}

; Makes call-out `number` from place `site`, with its own boxing code. Returns whether it raised.
define i1 @lw_call_out(ptr %thread, i64 %number, i64 %site, ptr %box, ptr %words, ptr %unbox_result, ptr %results) {
start:
  %was_released = call i1 @take_gil(ptr %thread)
  %entry = load ptr, ptr %thread[Thread.entry]
  %boxed = call ptr %box(ptr %thread, ptr %words)
  %arguments = call ptr @update_twins(ptr %thread, ptr %boxed)
  %unboxed = icmp eq ptr %arguments, null
  br i1 %unboxed, label %fail, label %call
call:
  %functions = load ptr, ptr %entry[Entry.callouts]
  %function.slot = getelementptr ptr, ptr %functions, i64 %number
  %function = load ptr, ptr %function.slot
  %given = call ptr @PyObject_Call(ptr %function, ptr %arguments, ptr null)
  call void @Py_DecRef(ptr %arguments)
  br label %result
result:
  %value = phi ptr [%given, %call], [%conformed, %conform]
  %is_last_try = phi i1 [false, %call], [true, %conform]
  %raised = icmp eq ptr %value, null
  br i1 %raised, label %fail, label %unbox
unbox:
  %fits = call i1 %unbox_result(ptr %thread, ptr %value, ptr %results)
  br i1 %fits, label %done, label %unfit
unfit:
  br i1 %is_last_try, label %no_memory, label %conform
conform:
  %callback = load ptr, ptr %entry[Entry.conform]
  %conformed = call ptr (ptr, ptr, ...) @PyObject_CallFunction(ptr %callback, ptr @number_and_object, i64 %number, ptr %value)
  br label %result
done:
  call void @Py_DecRef(ptr %value)
  call void @restore_gil(ptr %thread, i1 %was_released)
  ret i1 false
no_memory:
  call void @Py_DecRef(ptr %value)
  call ptr @PyErr_NoMemory()
  br label %fail
fail:
  %failure = sub i64 -2, %site
  store i64 %failure, ptr %thread[Thread.failure]
  ret i1 true
}
