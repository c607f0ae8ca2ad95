; The thread pool behind `lw.fork`.
;
; It serves one job at a time; a thread that finds it taken runs its tasks by itself. Each thread
; has a contiguous share of the tasks, and steals from the other shares when its own is done. The
; caller waits only for the workers that have joined, so one that is asleep or descheduled delays
; nobody. An idle worker yields the processor for a while, and then sleeps.
;
; `Job.state` holds the job's number in its upper half, then the bit OPEN, then the count of the
; workers that have joined and not yet left.

@job = internal global [$sizeof.Job x i8] zeroinitializer, align 128
@shares = internal global [$MAX_THREADS x [$sizeof.Share x i8]] zeroinitializer, align 128
@pool = internal global [$sizeof.Pool x i8] zeroinitializer, align 128
@sleep_lock = internal global %Opaque zeroinitializer
@wake_up = internal global %Opaque zeroinitializer

define internal void @reset_pool() cold {
  call void @llvm.memset(ptr @job, i8 0, i64 $sizeof.Job, i1 false)
  call void @llvm.memset(ptr @pool, i8 0, i64 $sizeof.Pool, i1 false)
  call i32 @pthread_mutex_init(ptr @sleep_lock, ptr null)
  call i32 @pthread_cond_init(ptr @wake_up, ptr null)
  ret void
}

; Calls `task(thread, number, arguments)` for each number below `count`. Returns whether one failed.
; Unless `turns` is null, the tasks begin in order, and it counts those that have ended in order.
define i1 @lw_fork(ptr %thread, ptr %task, ptr %arguments, i64 %count, ptr %turns) {
start:
  %threads = load i64, ptr %thread[Thread.thread_count]
  %team = call i64 @llvm.smin(i64 %threads, i64 %count)
  %several = icmp sgt i64 %team, 1
  br i1 %several, label %lock, label %alone
lock:
  %locked = call i1 @try_lock(ptr @pool[Pool.taken])
  br i1 %locked, label %together, label %alone
together:
  store ptr %turns, ptr @job[Job.turns]
  store ptr %thread, ptr @job[Job.owner]
  %ring = load ptr, ptr %thread[Thread.blocks]
  store atomic ptr %ring, ptr @job[Job.ring] monotonic, align 8
  call void @publish(ptr %task, ptr %arguments, i64 %count, i64 %team)
  %failed = call i1 @drain(ptr %thread, i64 0)
  %any_failed = call i1 @join(ptr %thread, i1 %failed)
  store atomic ptr null, ptr @job[Job.ring] monotonic, align 8
  store atomic i64 0, ptr @pool[Pool.taken] release, align 8
  ret i1 %any_failed
alone:
  %number = phi i64 [0, %start], [0, %lock], [%next, %run]
  %more = icmp slt i64 %number, %count
  br i1 %more, label %run, label %done
run:
  %next = add i64 %number, 1
  %stopped = call i1 @run_task(ptr %thread, ptr %task, i64 %number, ptr %arguments, ptr %turns)
  br i1 %stopped, label %fail, label %alone
done:
  ret i1 false
fail:
  ret i1 true
}

define internal i1 @run_task(ptr %thread, ptr %task, i64 %number, ptr %arguments, ptr %turns) {
start:
  %stop = call i1 @poll(ptr %thread)
  br i1 %stop, label %ended, label %run
run:
  %outcome = call i1 %task(ptr %thread, i64 %number, ptr %arguments)
  br label %ended
ended:
  %failed = phi i1 [true, %start], [%outcome, %run]
  %unordered = icmp eq ptr %turns, null
  br i1 %unordered, label %done, label %pass_on
pass_on:
  call void @lw_await_turn(ptr %turns, i64 %number)
  %next = add i64 %number, 1
  store atomic i64 %next, ptr %turns release, align 8
  br label %done
done:
  ret i1 %failed
}

; Waits until the tasks before `number` have ended. Running threads hold them, so they will.
define void @lw_await_turn(ptr %turns, i64 %number) {
start:
  br label %look
look:
  %try = phi i64 [0, %start], [%next, %wait], [%next, %yield]
  %ended = load atomic i64, ptr %turns acquire, align 8
  %ours = icmp eq i64 %ended, %number
  br i1 %ours, label %done, label %wait
wait:
  %next = add i64 %try, 1
  %spinning = icmp ult i64 %try, $SPINS
  br i1 %spinning, label %look, label %yield
yield:
  call i32 @sched_yield()
  br label %look
done:
  ret void
}

define internal ptr @share(i64 %index) {
  %share = getelementptr [$sizeof.Share x i8], ptr @shares, i64 %index
  ret ptr %share
}

define internal void @publish(ptr %task, ptr %arguments, i64 %count, i64 %team) {
start:
  %workers = load i64, ptr @pool[Pool.workers]
  %needed = sub i64 %team, 1
  %short = icmp slt i64 %workers, %needed
  br i1 %short, label %grow, label %divide
grow:
  call void @start_workers(i64 %needed)
  br label %divide
divide:
  ; Tasks that take turns all go into the first share, from which the other threads steal.
  %turns = load ptr, ptr @job[Job.turns]
  %unordered = icmp eq ptr %turns, null
  %shares = select i1 %unordered, i64 %team, i64 1
  %each = udiv i64 %count, %shares
  %extra = urem i64 %count, %shares
  br label %deal
deal:
  %index = phi i64 [0, %divide], [%next, %deal]
  %first = phi i64 [0, %divide], [%end, %deal]
  %longer = icmp ult i64 %index, %extra
  %one = zext i1 %longer to i64
  %length = add i64 %each, %one
  %beyond = add i64 %first, %length
  %end = call i64 @llvm.smin(i64 %beyond, i64 %count)
  %share = call ptr @share(i64 %index)
  store i64 %first, ptr %share[Share.next]
  store i64 %end, ptr %share[Share.end]
  %next = add i64 %index, 1
  %dealt = icmp eq i64 %next, %team
  br i1 %dealt, label %open, label %deal
open:
  call i32 @$GET_FLOAT_MODE(ptr @job[Job.float_mode])
  store ptr %task, ptr @job[Job.task]
  store ptr %arguments, ptr @job[Job.arguments]
  store atomic i64 %team, ptr @job[Job.team] monotonic, align 8
  atomicrmw add ptr @job[Job.state], i64 $NEXT_JOB_OPEN seq_cst
  %sleepers = load atomic i64, ptr @pool[Pool.sleepers] seq_cst, align 8
  %asleep = icmp ne i64 %sleepers, 0
  br i1 %asleep, label %wake, label %done
wake:
  call i32 @pthread_mutex_lock(ptr @sleep_lock)
  store atomic i64 0, ptr @pool[Pool.sleepers] seq_cst, align 8
  call i32 @pthread_mutex_unlock(ptr @sleep_lock)
  call i32 @pthread_cond_broadcast(ptr @wake_up)
  br label %done
done:
  ret void
}

; Starts workers until there are enough. If the system refuses one, the others steal its share.
define internal void @start_workers(i64 %needed) noinline cold {
start:
  br label %test
test:
  %workers = load i64, ptr @pool[Pool.workers]
  %short = icmp slt i64 %workers, %needed
  br i1 %short, label %spawn, label %done
spawn:
  %index = add i64 %workers, 1
  %argument = inttoptr i64 %index to ptr
  %started = call i1 @spawn(ptr @work, ptr %argument)
  br i1 %started, label %count, label %done
count:
  store i64 %index, ptr @pool[Pool.workers]
  br label %test
done:
  ret void
}

; Runs the tasks of share `first`, then those left in the others. Returns whether one failed.
define internal i1 @drain(ptr %thread, i64 %first) {
start:
  %task = load ptr, ptr @job[Job.task]
  %arguments = load ptr, ptr @job[Job.arguments]
  %team = load i64, ptr @job[Job.team]
  %turns = load ptr, ptr @job[Job.turns]
  br label %visit
visit:
  %index = phi i64 [%first, %start], [%following, %move_on]
  %share = call ptr @share(i64 %index)
  %end = load i64, ptr %share[Share.end]
  br label %peek
peek:
  %waiting = load atomic i64, ptr %share[Share.next] monotonic, align 8
  %some = icmp slt i64 %waiting, %end
  br i1 %some, label %claim, label %move_on
claim:
  %number = atomicrmw add ptr %share[Share.next], i64 1 monotonic
  %claimed = icmp slt i64 %number, %end
  br i1 %claimed, label %run, label %move_on
run:
  %failed = call i1 @run_task(ptr %thread, ptr %task, i64 %number, ptr %arguments, ptr %turns)
  br i1 %failed, label %fail, label %peek
move_on:
  %after = add i64 %index, 1
  %wraps = icmp eq i64 %after, %team
  %following = select i1 %wraps, i64 0, i64 %after
  %round = icmp eq i64 %following, %first
  br i1 %round, label %done, label %visit
done:
  ret i1 false
fail:
  ret i1 true
}

; Closes the job and waits for its workers. Returns whether the job failed, with the cause in
; `thread`: the caller's own, or else that of the first worker to fail.
define internal i1 @join(ptr %thread, i1 %failed) {
start:
  atomicrmw sub ptr @job[Job.state], i64 $OPEN seq_cst
  br label %test
test:
  %turn = phi i64 [0, %start], [%next, %wait]
  %stop = phi i1 [%failed, %start], [%stopping, %wait]
  %state = load atomic i64, ptr @job[Job.state] acquire, align 8
  %inside = trunc i64 %state to i32
  %left = icmp eq i32 %inside, 0
  br i1 %left, label %over, label %wait
wait:
  %stopping = call i1 @await_workers(ptr %thread, i64 %turn, i1 %stop)
  %next = add i64 %turn, 1
  br label %test
over:
  %culprit = load ptr, ptr @job[Job.culprit]
  %blamed = icmp ne ptr %culprit, null
  %any = or i1 %stop, %blamed
  br i1 %any, label %reset, label %done
reset:
  store ptr null, ptr @job[Job.culprit]
  store atomic i64 0, ptr @job[Job.cancelled] monotonic, align 8
  br i1 %stop, label %done, label %inherit
inherit:
  call void @llvm.memcpy(ptr %thread[Thread.failure], ptr %culprit[Thread.failure], i64 $FAILURE_BYTES, i1 false)
  br label %done
done:
  ret i1 %any
}

; One turn of the caller's wait. Returns whether the caller has a failure of its own.
define internal i1 @await_workers(ptr %thread, i64 %turn, i1 %stop) {
  %spinning = icmp ult i64 %turn, $SPINS
  br i1 %spinning, label %same, label %look
look:
  br i1 %stop, label %cancel, label %listen
cancel:
  ; A worker may be waiting for the GIL, inside a library's function.
  call void @release_gil(ptr %thread)
  call void @cancel_workers()
  br label %same
listen:
  %yielding = icmp ult i64 %turn, $SPINS_AND_YIELDS
  br i1 %yielding, label %yield, label %nap
yield:
  call i32 @sched_yield()
  br label %same
nap:
  call i32 @usleep(i32 50)
  %interrupted = call i1 @poll(ptr %thread)
  ret i1 %interrupted
same:
  ret i1 %stop
}

define internal void @cancel_workers() noinline cold {
start:
  store atomic i64 1, ptr @job[Job.cancelled] seq_cst, align 8
  call i32 @pthread_mutex_lock(ptr @threads_lock)
  br label %walk
walk:
  %link = phi ptr [@threads, %start], [%thread, %look], [%thread, %disturb]
  %thread = load ptr, ptr %link[Thread.next]
  %end = icmp eq ptr %thread, null
  br i1 %end, label %done, label %look
look:
  %is_worker = load atomic i64, ptr %thread[Thread.is_worker] monotonic, align 8
  %worker = icmp ne i64 %is_worker, 0
  br i1 %worker, label %disturb, label %walk
disturb:
  store atomic i64 1, ptr %thread[Thread.pending] seq_cst, align 8
  br label %walk
done:
  call i32 @pthread_mutex_unlock(ptr @threads_lock)
  call i32 @usleep(i32 200)
  ret void
}

; A worker's life. `own` is the number of its share.
define internal ptr @work(ptr %own) {
start:
  %ring = alloca [$sizeof.Block x i8], align 8
  %heap = alloca [$sizeof.Heap x i8], align 8
  %index = ptrtoint ptr %own to i64
  %thread = call ptr @register_thread()
  %registered = icmp ne ptr %thread, null
  br i1 %registered, label %ready, label %quit
quit:
  ret ptr null
ready:
  store atomic i64 1, ptr %thread[Thread.is_worker] monotonic, align 8
  br label %wait
wait:
  %served = phi i64 [0, %ready], [%number, %wait], [%number, %leave]
  %state = call i64 @await_job(i64 %served, i64 %index)
  %number = lshr i64 %state, 32
  %joined = call i1 @enter_job(i64 %state)
  br i1 %joined, label %serve, label %wait
serve:
  %threads = load i64, ptr @lw_process[Process.thread_count]
  store i64 %threads, ptr %thread[Thread.thread_count]
  %owner = load ptr, ptr @job[Job.owner]
  %depth_limit = load i64, ptr %owner[Thread.depth_limit]
  store i64 %depth_limit, ptr %thread[Thread.depth_limit]
  call ptr @open_ring(ptr %thread, ptr %ring)
  call ptr @open_heap(ptr %thread, ptr %heap)
  call i32 @$SET_FLOAT_MODE(ptr @job[Job.float_mode])
  %failed = call i1 @drain(ptr %thread, i64 %index)
  call void @close_heap(ptr %thread, ptr null)
  call void @close_ring(ptr %thread, ptr null)
  br i1 %failed, label %report, label %leave
report:
  cmpxchg ptr @job[Job.culprit], ptr null, ptr %thread release monotonic
  store atomic i64 1, ptr %owner[Thread.pending] seq_cst, align 8
  br label %leave
leave:
  atomicrmw sub ptr @job[Job.state], i64 1 release
  br label %wait
}

; Joins the job that `first` is a state of, unless it has closed.
define internal i1 @enter_job(i64 %first) {
start:
  br label %try
try:
  %state = phi i64 [%first, %start], [%now, %check]
  %with_us = add i64 %state, 1
  %outcome = cmpxchg ptr @job[Job.state], i64 %state, i64 %with_us acquire monotonic
  %joined = extractvalue { i64, i1 } %outcome, 1
  br i1 %joined, label %done, label %check
check:
  %now = extractvalue { i64, i1 } %outcome, 0
  %changes = xor i64 %now, %first
  %still_open = icmp ult i64 %changes, $OPEN
  br i1 %still_open, label %try, label %done
done:
  ret i1 %joined
}

; Waits for an open job, other than number `served`, with a share `index`. Returns its state.
define internal i64 @await_job(i64 %served, i64 %index) {
start:
  br label %awake
awake:
  br label %look
look:
  %turn = phi i64 [0, %awake], [%next, %idle], [%next, %yield]
  %deadline = phi i64 [0, %awake], [%deadline, %idle], [%until, %yield]
  %state = load atomic i64, ptr @job[Job.state] acquire, align 8
  %team = load atomic i64, ptr @job[Job.team] monotonic, align 8
  %number = lshr i64 %state, 32
  %new = icmp ne i64 %number, %served
  %open_bit = and i64 %state, $OPEN
  %open = icmp ne i64 %open_bit, 0
  %needed = icmp ult i64 %index, %team
  %available = and i1 %new, %open
  %wanted = and i1 %available, %needed
  br i1 %wanted, label %found, label %idle
found:
  ret i64 %state
idle:
  %next = add i64 %turn, 1
  %spinning = icmp ult i64 %turn, $SPINS
  br i1 %spinning, label %look, label %yield
yield:
  call i32 @sched_yield()
  %now = call i64 @nanoseconds()
  %unset = icmp eq i64 %deadline, 0
  %fresh = add i64 %now, $IDLE_NANOSECONDS
  %until = select i1 %unset, i64 %fresh, i64 %deadline
  %tired = icmp sgt i64 %now, %until
  br i1 %tired, label %lie_down, label %look
lie_down:
  call i32 @pthread_mutex_lock(ptr @sleep_lock)
  store atomic i64 1, ptr @pool[Pool.sleepers] seq_cst, align 8
  %latest = load atomic i64, ptr @job[Job.state] seq_cst, align 8
  %latest_number = lshr i64 %latest, 32
  %unchanged = icmp eq i64 %latest_number, %number
  br i1 %unchanged, label %sleep, label %get_up
sleep:
  call i32 @pthread_cond_wait(ptr @wake_up, ptr @sleep_lock)
  br label %get_up
get_up:
  call i32 @pthread_mutex_unlock(ptr @sleep_lock)
  br label %awake
}
