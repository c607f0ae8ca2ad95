; Signal handlers and the GIL in long calls, by polling.
;
; While calls are running, a watcher thread wakes every tick. It sets `Thread.pending` of each thread
; that has been in one call since the last tick and either holds the GIL or is Python's main thread.
; Generated code tests that flag in long loops and in recursion, and the pool between tasks.

@watching = internal global i64 0

; Returns whether the thread must stop. It saves the registers, so the loop that calls it need not.
define preserve_allcc i1 @lw_attend(ptr %thread) cold {
  %stop = call i1 @attend(ptr %thread)
  ret i1 %stop
}

define internal i1 @poll(ptr %thread) alwaysinline {
  %pending = load atomic i64, ptr %thread[Thread.pending] monotonic, align 8
  %due = icmp ne i64 %pending, 0
  br i1 %due, label %attend, label %done
attend:
  %stop = call i1 @attend(ptr %thread)
  ret i1 %stop
done:
  ret i1 false
}

; A worker stops if its job is cancelled, and the job's caller if a worker has failed. Otherwise a
; thread runs Python's signal handlers, stops if one raises, and goes on without the GIL.
define internal i1 @attend(ptr %thread) noinline cold {
  store atomic i64 0, ptr %thread[Thread.pending] monotonic, align 8
  %is_worker = load i64, ptr %thread[Thread.is_worker]
  %worker = icmp ne i64 %is_worker, 0
  br i1 %worker, label %in_pool, label %outside
in_pool:
  %flag = load atomic i64, ptr @job[Job.cancelled] seq_cst, align 8
  %cancelled = icmp ne i64 %flag, 0
  ret i1 %cancelled
outside:
  %ring = load ptr, ptr %thread[Thread.blocks]
  %forking = load atomic ptr, ptr @job[Job.ring] monotonic, align 8
  %is_caller = icmp eq ptr %forking, %ring
  %culprit = load atomic ptr, ptr @job[Job.culprit] acquire, align 8
  %blamed = icmp ne ptr %culprit, null
  %is_lost = and i1 %is_caller, %blamed
  br i1 %is_lost, label %inherit, label %in_python
inherit:
  call void @llvm.memcpy(ptr %thread[Thread.failure], ptr %culprit[Thread.failure], i64 $FAILURE_BYTES, i1 false)
  ret i1 true
in_python:
  call i1 @take_gil(ptr %thread)
  %entry = load ptr, ptr %thread[Thread.entry]
  %heap = load ptr, ptr %thread[Thread.heap]
  store i64 -1, ptr %entry[Entry.quick_work]
  %error = call i32 @PyErr_CheckSignals()
  ; A handler may have switched to a greenlet whose own call is not over yet.
  store ptr %entry, ptr %thread[Thread.entry]
  store ptr %ring, ptr %thread[Thread.blocks]
  store ptr %heap, ptr %thread[Thread.heap]
  call void @release_gil(ptr %thread)
  store i64 -1, ptr %thread[Thread.failure]
  %raised = icmp slt i32 %error, 0
  ret i1 %raised
}

; Counts a call in, and makes sure that it is watched.
define internal void @begin_watch(ptr %thread) {
  %serial = load i64, ptr %thread[Thread.serial]
  %next = add i64 %serial, 1
  store atomic i64 %next, ptr %thread[Thread.serial] monotonic, align 8
  atomicrmw add ptr %thread[Thread.active], i64 1 seq_cst
  %watching = load atomic i64, ptr @watching seq_cst, align 8
  %watched = icmp ne i64 %watching, 0
  br i1 %watched, label %done, label %claim
claim:
  %was = atomicrmw xchg ptr @watching, i64 1 seq_cst
  %ours = icmp eq i64 %was, 0
  br i1 %ours, label %start, label %done
start:
  %started = call i1 @spawn(ptr @watch, ptr null)
  br i1 %started, label %done, label %give_up
give_up:
  store atomic i64 0, ptr @watching seq_cst, align 8
  br label %done
done:
  ret void
}

define internal void @end_watch(ptr %thread) {
  %active = load i64, ptr %thread[Thread.active]
  %fewer = sub i64 %active, 1
  store atomic i64 %fewer, ptr %thread[Thread.active] monotonic, align 8
  ret void
}

; The watcher. It ends when a whole round of ticks has seen no call.
define internal ptr @watch(ptr %unused) cold {
start:
  br label %round
round:
  br label %tick
tick:
  %count = phi i64 [1, %round], [%next, %tick]
  %seen = phi i1 [false, %round], [%any, %tick]
  call i32 @usleep(i32 $TICK_MICROSECONDS)
  %last = icmp eq i64 %count, $TICKS_PER_SIGNAL_CHECK
  %calls = call i1 @inspect_threads(i1 %last)
  %any = or i1 %seen, %calls
  %next = add i64 %count, 1
  br i1 %last, label %decide, label %tick
decide:
  br i1 %any, label %round, label %leave
leave:
  ; A call that began just now may have seen `watching` still set.
  store atomic i64 0, ptr @watching seq_cst, align 8
  %late = call i1 @inspect_threads(i1 false)
  br i1 %late, label %reclaim, label %done
reclaim:
  %was = atomicrmw xchg ptr @watching, i64 1 seq_cst
  %ours = icmp eq i64 %was, 0
  br i1 %ours, label %round, label %done
done:
  ret ptr null
}

; Flags the threads that need it. Returns whether any has been in a call since the last time.
define internal i1 @inspect_threads(i1 %check_signals) noinline cold {
start:
  call i32 @pthread_mutex_lock(ptr @threads_lock)
  %main = load i64, ptr @lw_process[Process.main_thread]
  br label %walk
walk:
  %link = phi ptr [@threads, %start], [%thread, %inspect], [%thread, %disturb]
  %any = phi i1 [false, %start], [%more, %inspect], [%more, %disturb]
  %thread = load ptr, ptr %link[Thread.next]
  %end = icmp eq ptr %thread, null
  br i1 %end, label %done, label %inspect
inspect:
  %active = load atomic i64, ptr %thread[Thread.active] seq_cst, align 8
  %serial = load atomic i64, ptr %thread[Thread.serial] monotonic, align 8
  %released = load atomic ptr, ptr %thread[Thread.released] monotonic, align 8
  %seen = load i64, ptr %thread[Thread.seen]
  store i64 %serial, ptr %thread[Thread.seen]
  %id = load i64, ptr %thread[Thread.id]
  %running = icmp ne i64 %active, 0
  %same_call = icmp eq i64 %serial, %seen
  %new_call = xor i1 %same_call, true
  %used = or i1 %running, %new_call
  %more = or i1 %any, %used
  %holds_gil = icmp eq ptr %released, null
  %is_main = icmp eq i64 %id, %main
  %signals_due = and i1 %is_main, %check_signals
  %wanted = or i1 %holds_gil, %signals_due
  %long = and i1 %running, %same_call
  %due = and i1 %long, %wanted
  br i1 %due, label %disturb, label %walk
disturb:
  store atomic i64 1, ptr %thread[Thread.pending] monotonic, align 8
  br label %walk
done:
  call i32 @pthread_mutex_unlock(ptr @threads_lock)
  ret i1 %any
}
