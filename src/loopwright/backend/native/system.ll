; What the runtime uses of CPython and the C library, and the record of each thread.
;
; These files are LLVM text with two additions: `ptr %p[Record.field]` is the address of a field,
; and `$NAME` is a number or a symbol. The records are those of runtime/layout.py. What differs
; between systems is in runtime/systems.py, and in the file that has the system's name.

declare void @Py_IncRef(ptr)
declare void @Py_DecRef(ptr)
declare i32 @Py_GetRecursionLimit()
declare ptr @PyCFunction_NewEx(ptr, ptr, ptr)
declare ptr @PyCapsule_New(ptr, ptr, ptr)
declare ptr @PyCapsule_GetPointer(ptr, ptr)
declare i32 @PyContextVar_Get(ptr, ptr, ptr)
declare ptr @PyDict_New()
declare ptr @PyDict_SetDefault(ptr, ptr, ptr)
declare void @PyErr_Fetch(ptr, ptr, ptr)
declare void @PyErr_NormalizeException(ptr, ptr, ptr)
declare i32 @PyException_SetTraceback(ptr, ptr)
declare ptr @PyObject_Call(ptr, ptr, ptr)
declare void @PyErr_SetObject(ptr, ptr)
declare void @PyErr_Restore(ptr, ptr, ptr)
declare ptr @PyLong_FromVoidPtr(ptr)
declare ptr @PyDict_GetItemWithError(ptr, ptr)
declare i32 @PyErr_CheckSignals()
declare void @PyErr_Clear()
declare i32 @PyErr_ExceptionMatches(ptr)
declare ptr @PyErr_NoMemory()
declare ptr @PyErr_Occurred()
declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare ptr @PyBytes_FromStringAndSize(ptr, i64)
declare ptr @PyLong_AsVoidPtr(ptr)
declare ptr @PyObject_CallFunction(ptr, ptr, ...)
declare ptr @PyObject_GetAttr(ptr, ptr)
declare i32 @PyObject_RichCompareBool(ptr, ptr, i32)
declare ptr @PyObject_Vectorcall(ptr, ptr, i64, ptr)
@_Py_NoneStruct = external global i8
@_Py_TrueStruct = external global i8

declare ptr @malloc(i64)
declare ptr @realloc(ptr, i64)
declare ptr @calloc(i64, i64)
declare void @free(ptr)
declare i32 @$GET_FLOAT_MODE(ptr)
declare i32 @$SET_FLOAT_MODE(ptr)
declare i32 @clock_gettime(i32, ptr)
declare i32 @usleep(i32)
declare i32 @sched_yield()
declare i64 @pthread_self()
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_detach(i64)
declare i32 @pthread_key_create(ptr, ptr)
declare ptr @pthread_getspecific(i$THREAD_KEY_BITS)
declare i32 @pthread_setspecific(i$THREAD_KEY_BITS, ptr)
declare i32 @pthread_attr_destroy(ptr)
declare i32 @pthread_mutex_init(ptr, ptr)
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare i32 @pthread_cond_init(ptr, ptr)
declare i32 @pthread_cond_wait(ptr, ptr)
declare i32 @pthread_cond_broadcast(ptr)

; Room for any of the C library's mutexes, conditions and attributes.
%Opaque = type [16 x i64]

@lw_process = global [$sizeof.Process x i8] zeroinitializer, align 8
@thread_key = internal global i$THREAD_KEY_BITS 0
@threads = internal global ptr null
@threads_lock = internal global %Opaque zeroinitializer

define void @lw_start(ptr %numpy_capsule) {
  %api = call ptr @PyCapsule_GetPointer(ptr %numpy_capsule, ptr null)
  store ptr %api, ptr @lw_process[Process.numpy_api]
  %handler = call ptr @PyCapsule_New(ptr @memory_handler, ptr @memory_handler_name, ptr null)
  store ptr %handler, ptr @lw_process[Process.memory_handler]
  call i32 @pthread_key_create(ptr @thread_key, ptr @forget_thread)
  call void @reset_threads()
  ret void
}

; Only the thread that forked lives on in the child, and it becomes the main thread.
define void @lw_after_fork() {
  call void @reset_threads()
  call void @reset_large_cache()
  %id = call i64 @pthread_self()
  store i64 %id, ptr @lw_process[Process.main_thread]
  %thread = call ptr @known_thread()
  store ptr %thread, ptr @threads
  %known = icmp ne ptr %thread, null
  br i1 %known, label %alone, label %done
alone:
  store ptr null, ptr %thread[Thread.next]
  br label %done
done:
  ret void
}

define internal void @reset_threads() {
  call i32 @pthread_mutex_init(ptr @threads_lock, ptr null)
  store i64 0, ptr @watching
  call void @reset_pool()
  ret void
}

define internal ptr @known_thread() {
  %key = load i$THREAD_KEY_BITS, ptr @thread_key
  %thread = call ptr @pthread_getspecific(i$THREAD_KEY_BITS %key)
  ret ptr %thread
}

; The calling thread's record; null only if there is no memory for one.
define internal ptr @current_thread() {
  %thread = call ptr @known_thread()
  %known = icmp ne ptr %thread, null
  br i1 %known, label %old, label %new
old:
  ret ptr %thread
new:
  %made = call ptr @register_thread()
  ret ptr %made
}

define internal ptr @register_thread() noinline cold {
  %thread = call ptr @calloc(i64 1, i64 $sizeof.Thread)
  %failed = icmp eq ptr %thread, null
  br i1 %failed, label %done, label %fill
fill:
  %id = call i64 @pthread_self()
  store i64 %id, ptr %thread[Thread.id]
  %limit = call i64 @stack_limit(i64 %id)
  store i64 %limit, ptr %thread[Thread.stack_limit]
  %key = load i$THREAD_KEY_BITS, ptr @thread_key
  call i32 @pthread_setspecific(i$THREAD_KEY_BITS %key, ptr %thread)
  call i32 @pthread_mutex_lock(ptr @threads_lock)
  %first = load ptr, ptr @threads
  store ptr %first, ptr %thread[Thread.next]
  store ptr %thread, ptr @threads
  call i32 @pthread_mutex_unlock(ptr @threads_lock)
  br label %done
done:
  ret ptr %thread
}

; The lowest address that recursion may reach. What is left serves signal handlers and call-outs.
define internal i64 @stack_limit(i64 %id) {
  %low.slot = alloca i64
  %size.slot = alloca i64
  %found = call i1 @find_stack(i64 %id, ptr %low.slot, ptr %size.slot)
  br i1 %found, label %known, label %none
none:
  ret i64 0
known:
  %low = load i64, ptr %low.slot
  %size = load i64, ptr %size.slot
  %half = lshr i64 %size, 1
  %margin = call i64 @llvm.umin(i64 %half, i64 262144)
  %limit = add i64 %low, %margin
  ret i64 %limit
}

; Runs when a thread ends. The lock keeps the watcher from flagging a thread that is gone.
define internal void @forget_thread(ptr %thread) cold {
start:
  call i32 @pthread_mutex_lock(ptr @threads_lock)
  br label %search
search:
  %link = phi ptr [@threads, %start], [%other, %search]
  %other = load ptr, ptr %link[Thread.next]
  %found = icmp eq ptr %other, %thread
  br i1 %found, label %unlink, label %search
unlink:
  %next = load ptr, ptr %thread[Thread.next]
  store ptr %next, ptr %link[Thread.next]
  call i32 @pthread_mutex_unlock(ptr @threads_lock)
  call void @empty_cache(ptr %thread[Thread.cache])
  call void @free(ptr %thread)
  ret void
}

define internal i1 @spawn(ptr %function, ptr %argument) cold {
  %id.slot = alloca i64
  %error = call i32 @create_thread(ptr %id.slot, ptr %function, ptr %argument)
  %started = icmp eq i32 %error, 0
  br i1 %started, label %detach, label %done
detach:
  %id = load i64, ptr %id.slot
  call i32 @pthread_detach(i64 %id)
  br label %done
done:
  ret i1 %started
}

define internal i64 @nanoseconds() noinline {
  %time = alloca [2 x i64]
  call i32 @clock_gettime(i32 $CLOCK, ptr %time)
  %seconds = load i64, ptr %time
  %fraction.slot = getelementptr i64, ptr %time, i64 1
  %fraction = load i64, ptr %fraction.slot
  %whole = mul i64 %seconds, 1000000000
  %now = add i64 %whole, %fraction
  ret i64 %now
}

define internal void @release_gil(ptr %thread) noinline {
  %state = load ptr, ptr %thread[Thread.released]
  %held = icmp eq ptr %state, null
  br i1 %held, label %release, label %done
release:
  %saved = call ptr @PyEval_SaveThread()
  store atomic ptr %saved, ptr %thread[Thread.released] monotonic, align 8
  br label %done
done:
  ret void
}

; For generated code, which may be running on a worker. A worker never holds the GIL.
define void @lw_release_gil(ptr %thread) {
  %is_worker = load i64, ptr %thread[Thread.is_worker]
  %worker = icmp ne i64 %is_worker, 0
  br i1 %worker, label %done, label %release
release:
  call void @release_gil(ptr %thread)
  br label %done
done:
  ret void
}

; Returns whether the GIL had been released.
define internal i1 @take_gil(ptr %thread) {
  %state = load ptr, ptr %thread[Thread.released]
  %released = icmp ne ptr %state, null
  br i1 %released, label %take, label %done
take:
  call void @PyEval_RestoreThread(ptr %state)
  store atomic ptr null, ptr %thread[Thread.released] monotonic, align 8
  br label %done
done:
  ret i1 %released
}

define internal void @restore_gil(ptr %thread, i1 %was_released) {
  br i1 %was_released, label %release, label %done
release:
  call void @release_gil(ptr %thread)
  br label %done
done:
  ret void
}
