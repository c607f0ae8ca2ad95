; What a call from C needs of the runtime. Its thread record is its own, and starts as zeros.

declare void @PyErr_WriteUnraisable(ptr)

define void @lw_begin_c_call(ptr %thread, ptr %ring, ptr %heap) {
  call ptr @open_ring(ptr %thread, ptr %ring)
  call ptr @open_heap(ptr %thread, ptr %heap)
  %lasting = call ptr @current_thread()
  %known = icmp ne ptr %lasting, null
  br i1 %known, label %limit, label %done
limit:
  %lowest = load i64, ptr %lasting[Thread.stack_limit]
  store i64 %lowest, ptr %thread[Thread.stack_limit]
  br label %done
done:
  ret void
}

; If the call took the GIL, it holds it again afterwards.
define void @lw_end_c_call(ptr %thread) {
  call i1 @take_gil(ptr %thread)
  call void @close_heap(ptr %thread, ptr null)
  call void @close_ring(ptr %thread, ptr null)
  %cache = getelementptr i8, ptr %thread[Thread.cache], i64 0
  %cached = load i64, ptr %cache[Cache.total]
  %some = icmp ne i64 %cached, 0
  br i1 %some, label %free, label %done
free:
  call void @empty_cache(ptr %cache)
  br label %done
done:
  ret void
}

; Hands the thread's failure to `sys.unraisablehook`, as one in `function`.
define void @lw_report_unraisable(ptr %thread, ptr %function) cold {
  %gil = call i32 @PyGILState_Ensure()
  %entry = load ptr, ptr %thread[Thread.entry]
  call i1 @raise_failure(ptr %thread, ptr %entry)
  call void @PyErr_WriteUnraisable(ptr %function)
  call void @PyGILState_Release(i32 %gil)
  ret void
}
