; Ctrl-C and the GIL in long calls, with no test in any loop.
;
; While calls are running, a watcher thread wakes every tick and pokes, with a signal, each thread
; that has been in one call since the last tick and either holds the GIL or is Python's main thread.
; Generated code holds no lock and owns nothing outside its call's ring of blocks, so the handler
; may release the GIL and run Python's signal handlers right there. If one of them raises, it jumps
; out of the code. In the runtime itself (`Thread.busy`) the poke waits until `resume`.

@watching = internal global i64 0
@previous_handler = internal global ptr null

; Calls `function(thread, first, second)`, which may be abandoned. Returns whether it failed or was.
define internal i1 @run_interruptibly(ptr %thread, ptr %function, ptr %first, ptr %second) noinline {
  %jump = alloca [64 x i64], align 16
  %outer = load ptr, ptr %thread[Thread.jump]
  %jumped = call i32 @_setjmp(ptr %jump) returns_twice
  %abandoned = icmp ne i32 %jumped, 0
  br i1 %abandoned, label %interrupted, label %run
run:
  store ptr %jump, ptr %thread[Thread.jump]
  call void @resume(ptr %thread)
  %failed = call i1 %function(ptr %thread, ptr %first, ptr %second)
  call void @suspend(ptr %thread)
  store ptr %outer, ptr %thread[Thread.jump]
  ret i1 %failed
interrupted:
  store ptr %outer, ptr %thread[Thread.jump]
  ret i1 true
}

define internal void @suspend(ptr %thread) alwaysinline {
  store volatile i64 1, ptr %thread[Thread.busy]
  fence syncscope("singlethread") seq_cst
  ret void
}

; Goes back to generated code, after seeing to a poke that came meanwhile. It may not return.
define internal void @resume(ptr %thread) alwaysinline {
  %pending = load volatile i64, ptr %thread[Thread.pending]
  %poked = icmp ne i64 %pending, 0
  br i1 %poked, label %attend, label %done
attend:
  call void @attend_or_jump(ptr %thread)
  br label %done
done:
  fence syncscope("singlethread") seq_cst
  store volatile i64 0, ptr %thread[Thread.busy]
  ret void
}

define internal void @attend_or_jump(ptr %thread) noinline cold {
  %stop = call i1 @attend(ptr %thread)
  br i1 %stop, label %abandon, label %done
abandon:
  %jump = load ptr, ptr %thread[Thread.jump]
  call void @_longjmp(ptr %jump, i32 1)
  unreachable
done:
  ret void
}

; Does what a poke asks for. Returns whether the thread must stop.
define internal i1 @attend(ptr %thread) noinline cold {
  store volatile i64 0, ptr %thread[Thread.pending]
  store i64 -1, ptr %thread[Thread.failure]
  %is_worker = load i64, ptr %thread[Thread.is_worker]
  %worker = icmp ne i64 %is_worker, 0
  br i1 %worker, label %in_pool, label %in_python
in_pool:
  %cancelled = call i1 @is_cancelled()
  ret i1 %cancelled
in_python:
  call i1 @take_gil(ptr %thread)
  %entry = load ptr, ptr %thread[Thread.entry]
  store i64 -1, ptr %entry[Entry.quick_work]
  %error = call i32 @PyErr_CheckSignals()
  call void @release_gil(ptr %thread)
  store i64 -1, ptr %thread[Thread.failure]
  %raised = icmp slt i32 %error, 0
  ret i1 %raised
}

define internal void @on_poke(i32 %number, ptr %information, ptr %context) cold {
  %signals = alloca %Opaque
  %thread = call ptr @known_thread()
  %known = icmp ne ptr %thread, null
  br i1 %known, label %claim, label %foreign
claim:
  %poked = atomicrmw xchg ptr %thread[Thread.poked], i64 0 seq_cst
  %ours = icmp ne i64 %poked, 0
  br i1 %ours, label %note, label %foreign
foreign:
  %previous = load ptr, ptr @previous_handler
  %is_function = icmp sgt ptr %previous, inttoptr (i64 1 to ptr)
  br i1 %is_function, label %forward, label %done
forward:
  call void %previous(i32 %number, ptr %information, ptr %context)
  ret void
note:
  store volatile i64 1, ptr %thread[Thread.pending]
  %busy = load volatile i64, ptr %thread[Thread.busy]
  %idle = icmp eq i64 %busy, 0
  br i1 %idle, label %now, label %done
now:
  call void @suspend(ptr %thread)
  %errno.slot = call ptr @__errno_location()
  %errno = load i32, ptr %errno.slot
  ; A jump would leave the signal blocked.
  call i32 @sigemptyset(ptr %signals)
  call i32 @sigaddset(ptr %signals, i32 $POKE)
  call i32 @pthread_sigmask(i32 $SIG_UNBLOCK, ptr %signals, ptr null)
  call void @resume(ptr %thread)
  store i32 %errno, ptr %errno.slot
  br label %done
done:
  ret void
}

define internal void @poke(ptr %thread) cold {
  store atomic i64 1, ptr %thread[Thread.poked] seq_cst, align 8
  %id = load i64, ptr %thread[Thread.id]
  call i32 @pthread_kill(i64 %id, i32 $POKE)
  ret void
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

; Pokes the threads that need it. Returns whether any has been in a call since the last time.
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
  call void @poke(ptr %thread)
  br label %walk
done:
  call i32 @pthread_mutex_unlock(ptr @threads_lock)
  ret i1 %any
}
