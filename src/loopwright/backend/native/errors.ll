; Raising an error in Python, and catching one in compiled code.

@caught_kind = internal constant { i64, i64, ptr, ptr, ptr, ptr, ptr } {
  i64 0, i64 0, ptr @holds_nothing, ptr @exception_of, ptr @needs_no_update, ptr null, ptr null
}

; Returns false if the call should be repeated in CPython instead.
define internal i1 @raise_failure(ptr %thread, ptr %entry) noinline cold {
  %failure = load i64, ptr %thread[Thread.failure]
  switch i64 %failure, label %placed [i64 -1, label %done]
placed:
  %already_set = icmp slt i64 %failure, 0
  br i1 %already_set, label %note, label %build
note:
  %error = call ptr @lw_take_error()
  br label %raise
build:
  %bytes = call ptr @PyBytes_FromStringAndSize(ptr %thread[Thread.details], i64 $DETAIL_BYTES)
  br label %raise
raise:
  %details = phi ptr [%error, %note], [%bytes, %build]
  %callback = load ptr, ptr %entry[Entry.raise_failure]
  %none = call ptr (ptr, ptr, ...) @PyObject_CallFunction(ptr %callback, ptr @number_and_object, i64 %failure, ptr %details)
  call void @Py_DecRef(ptr %none)
  %raised = icmp eq ptr %none, null
  ret i1 %raised
done:
  ret i1 true
}

; The exception that is set, which then no longer is.
define ptr @lw_take_error() cold {
  %type = alloca ptr
  %instance = alloca ptr
  %traceback = alloca ptr
  call void @PyErr_Fetch(ptr %type, ptr %instance, ptr %traceback)
  call void @PyErr_NormalizeException(ptr %type, ptr %instance, ptr %traceback)
  %class = load ptr, ptr %type
  %error = load ptr, ptr %instance
  %frames = load ptr, ptr %traceback
  %has_frames = icmp ne ptr %frames, null
  br i1 %has_frames, label %attach, label %done
attach:
  call i32 @PyException_SetTraceback(ptr %error, ptr %frames)
  br label %done
done:
  call void @Py_DecRef(ptr %class)
  call void @Py_DecRef(ptr %frames)
  ret ptr %error
}

; A new `Caught` with the thread's error and this many of its details; null if there is no memory.
define ptr @lw_catch(ptr %thread, i64 %count) {
  %bytes = shl i64 %count, 3
  %size = add i64 %bytes, $sizeof.Caught
  %caught = call ptr @lw_new_object(ptr %thread, ptr @caught_kind, i64 %size)
  %failed = icmp eq ptr %caught, null
  br i1 %failed, label %done, label %fill
fill:
  %failure = load i64, ptr %thread[Thread.failure]
  store i64 1, ptr %caught[Header.references]
  store ptr null, ptr %caught[Header.twin]
  store ptr null, ptr %caught[Header.queued]
  store i64 %failure, ptr %caught[Caught.failure]
  store i64 %bytes, ptr %caught[Caught.size]
  call void @llvm.memcpy(ptr %caught[Caught.details], ptr %thread[Thread.details], i64 %bytes, i1 false)
  %is_pythons = icmp slt i64 %failure, 0
  br i1 %is_pythons, label %take, label %done
take:
  call i1 @take_gil(ptr %thread)
  %error = call ptr @lw_take_error()
  store ptr %error, ptr %caught[Header.twin]
  br label %done
done:
  ret ptr %caught
}

define void @lw_rethrow(ptr %thread, ptr %caught) {
  %failure = load i64, ptr %caught[Caught.failure]
  %error = load ptr, ptr %caught[Header.twin]
  %unseen = icmp eq ptr %error, null
  br i1 %unseen, label %ours, label %pythons
ours:
  %bytes = load i64, ptr %caught[Caught.size]
  call void @llvm.memcpy(ptr %thread[Thread.details], ptr %caught[Caught.details], i64 %bytes, i1 false)
  store i64 %failure, ptr %thread[Thread.failure]
  ret void
pythons:
  call i1 @take_gil(ptr %thread)
  %class = load ptr, ptr %error[Object.type]
  call void @PyErr_SetObject(ptr %class, ptr %error)
  %set = call i64 @llvm.smin(i64 %failure, i64 -1)
  store i64 %set, ptr %thread[Thread.failure]
  ret void
}

define internal ptr @exception_of(ptr %thread, ptr %caught) cold {
  %entry = load ptr, ptr %thread[Thread.entry]
  %callback = load ptr, ptr %entry[Entry.build_error]
  %failure = load i64, ptr %caught[Caught.failure]
  %bytes = load i64, ptr %caught[Caught.size]
  %details = call ptr @PyBytes_FromStringAndSize(ptr %caught[Caught.details], i64 %bytes)
  %error = call ptr (ptr, ptr, ...) @PyObject_CallFunction(ptr %callback, ptr @number_and_object, i64 %failure, ptr %details)
  ret ptr %error
}

define internal void @holds_nothing(ptr %thread, ptr %caught) {
  ret void
}

define internal i1 @needs_no_update(ptr %thread, ptr %caught, ptr %twin) {
  ret i1 false
}
