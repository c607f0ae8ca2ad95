; Arrays that compiled code allocates.
;
; Every block is on the ring of the call (or of the pool's worker) that made it, and whatever is
; on the ring when the call ends is disposed of, so no error path needs clean-up code. Freed blocks
; are kept for reuse, since fresh pages cost more than most loops over them: small ones by their
; thread, large ones by the process, each up to a fixed total.

@large_cache = internal global [$sizeof.Cache x i8] zeroinitializer, align 64
@large_cache_taken = internal global i64 0

; The elements of a new array with one reference; null if there is no memory.
define noalias ptr @lw_allocate(ptr %thread, i64 %size) {
  %capacity = call i64 @llvm.umax(i64 %size, i64 1)
  %block = call ptr @obtain(ptr %thread, i64 %capacity)
  %failed = icmp eq ptr %block, null
  br i1 %failed, label %none, label %made
made:
  store i64 %size, ptr %block[Block.size]
  call void @enlist(ptr %thread, ptr %block, ptr null)
  %data = getelementptr i8, ptr %block, i64 $ALIGNMENT
  ret ptr %data
none:
  ret ptr null
}

define void @lw_clear(ptr %data, i64 %size) {
  %large = icmp uge i64 %size, $LAZY_ZERO_BYTES
  br i1 %large, label %pages, label %all
pages:
  %cleared = call i1 @clear_lazily(ptr %data, i64 %size)
  br i1 %cleared, label %done, label %all
done:
  ret void
all:
  call void @llvm.memset(ptr %data, i8 0, i64 %size, i1 false)
  ret void
}

define void @lw_retain(ptr %owner) {
  %counted = call i1 @is_block(ptr %owner)
  br i1 %counted, label %count, label %done
count:
  atomicrmw add ptr %owner[Block.references], i64 1 monotonic
  br label %done
done:
  ret void
}

; A task only borrows the arrays from outside it, so the last reference goes on the ring's thread.
define void @lw_release(ptr %thread, ptr %owner) {
  %counted = call i1 @is_block(ptr %owner)
  br i1 %counted, label %look, label %done
look:
  %references = load atomic i64, ptr %owner[Block.references] monotonic, align 8
  %last = icmp eq i64 %references, 1
  br i1 %last, label %dispose, label %count
count:
  atomicrmw sub ptr %owner[Block.references], i64 1 monotonic
  ret void
dispose:
  call void @dispose(ptr %thread, ptr %owner)
  br label %done
done:
  ret void
}

; Whether an owner is a counted block. Otherwise it is null, or odd for an argument.
define internal i1 @is_block(ptr %owner) {
  %address = ptrtoint ptr %owner to i64
  %odd = trunc i64 %address to i1
  %some = icmp ne ptr %owner, null
  %block = select i1 %odd, i1 false, i1 %some
  ret i1 %block
}

; Makes `ring` the thread's empty ring, and returns the one that it replaces.
define internal ptr @open_ring(ptr %thread, ptr %ring) {
  store ptr %ring, ptr %ring[Block.previous]
  store ptr %ring, ptr %ring[Block.next]
  %outer = load ptr, ptr %thread[Thread.blocks]
  store ptr %ring, ptr %thread[Thread.blocks]
  ret ptr %outer
}

define internal void @close_ring(ptr %thread, ptr %outer) {
start:
  %ring = load ptr, ptr %thread[Thread.blocks]
  br label %test
test:
  %block = load ptr, ptr %ring[Block.next]
  %empty = icmp eq ptr %block, %ring
  br i1 %empty, label %done, label %dispose
dispose:
  call void @dispose(ptr %thread, ptr %block)
  br label %test
done:
  store ptr %outer, ptr %thread[Thread.blocks]
  ret void
}

define internal void @enlist(ptr %thread, ptr %block, ptr %object) {
  store i64 1, ptr %block[Block.references]
  store ptr %object, ptr %block[Block.object]
  store i64 0, ptr %block[Block.flat]
  %ring = load ptr, ptr %thread[Thread.blocks]
  %next = load ptr, ptr %ring[Block.next]
  store ptr %ring, ptr %block[Block.previous]
  store ptr %next, ptr %block[Block.next]
  store ptr %block, ptr %next[Block.previous]
  store ptr %block, ptr %ring[Block.next]
  ret void
}

; An owner that holds a reference to a Python array; null if there is no memory.
define internal ptr @adopt(ptr %thread, ptr %object) {
  %block = call ptr @calloc(i64 1, i64 $sizeof.Block)
  %failed = icmp eq ptr %block, null
  br i1 %failed, label %done, label %made
made:
  call void @Py_IncRef(ptr %object)
  call void @enlist(ptr %thread, ptr %block, ptr %object)
  br label %done
done:
  ret ptr %block
}

define internal void @dispose(ptr %thread, ptr %block) noinline {
  %previous = load ptr, ptr %block[Block.previous]
  %next = load ptr, ptr %block[Block.next]
  store ptr %next, ptr %previous[Block.next]
  store ptr %previous, ptr %next[Block.previous]
  %object = load ptr, ptr %block[Block.object]
  %unseen = icmp eq ptr %object, null
  br i1 %unseen, label %recycle, label %shared
recycle:
  call void @recycle(ptr %thread, ptr %block)
  ret void
shared:
  %capacity = load i64, ptr %block[Block.capacity]
  %adopted = icmp eq i64 %capacity, 0
  %header = select i1 %adopted, ptr %block, ptr null
  call void @free(ptr %header)
  %was_released = call i1 @take_gil(ptr %thread)
  call void @Py_DecRef(ptr %object)
  call void @restore_gil(ptr %thread, i1 %was_released)
  ret void
}

define internal ptr @obtain(ptr %thread, i64 %capacity) {
  %large = icmp ugt i64 %capacity, $SMALL_BLOCK_BYTES
  br i1 %large, label %lock, label %own
own:
  %small = call ptr @take_cached(ptr %thread[Thread.cache], i64 %capacity)
  br label %check
lock:
  %locked = call i1 @try_lock(ptr @large_cache_taken)
  br i1 %locked, label %shared, label %fresh
shared:
  %big = call ptr @take_cached(ptr @large_cache, i64 %capacity)
  store atomic i64 0, ptr @large_cache_taken release, align 8
  br label %check
check:
  %cached = phi ptr [%small, %own], [%big, %shared]
  %found = icmp ne ptr %cached, null
  br i1 %found, label %reuse, label %fresh
reuse:
  ret ptr %cached
fresh:
  %block = call ptr @new_block(i64 %capacity)
  ret ptr %block
}

define internal ptr @new_block(i64 %capacity) noinline {
  %padded = call i64 @llvm.uadd.sat(i64 %capacity, i64 128)
  %allocation = call ptr @malloc(i64 %padded)
  %failed = icmp eq ptr %allocation, null
  br i1 %failed, label %none, label %align
none:
  ret ptr null
align:
  %past = getelementptr i8, ptr %allocation, i64 63
  %block = call ptr @llvm.ptrmask(ptr %past, i64 -64)
  %huge = icmp uge i64 %capacity, $HUGE_PAGE_THRESHOLD
  br i1 %huge, label %advise, label %fill
advise:
  call void @prefer_huge_pages(ptr %block, i64 %padded)
  br label %fill
fill:
  store ptr %allocation, ptr %block[Block.allocation]
  store i64 %capacity, ptr %block[Block.capacity]
  ret ptr %block
}

; For the tables of objects. The advice covers all of a mapping, which can then still be moved.
define noalias ptr @lw_reallocate(ptr %old, i64 %size) {
  %new = call ptr @realloc(ptr %old, i64 %size)
  %some = icmp ne ptr %new, null
  %large = icmp uge i64 %size, $HUGE_PAGE_THRESHOLD
  %huge = and i1 %some, %large
  br i1 %huge, label %advise, label %done
advise:
  %padded = add i64 %size, 24
  call void @prefer_huge_pages(ptr %new, i64 %padded)
  br label %done
done:
  ret ptr %new
}

define internal void @free_block(ptr %block) {
  %allocation = load ptr, ptr %block[Block.allocation]
  call void @free(ptr %allocation)
  ret void
}

define internal void @recycle(ptr %thread, ptr %block) noinline {
  %capacity = load i64, ptr %block[Block.capacity]
  %large = icmp ugt i64 %capacity, $SMALL_BLOCK_BYTES
  br i1 %large, label %measure, label %own
own:
  call void @give_cached(ptr %thread[Thread.cache], ptr %block, i64 $SMALL_CACHE_BYTES)
  ret void
measure:
  %fits = icmp ule i64 %capacity, $LARGE_CACHE_BYTES
  br i1 %fits, label %lock, label %free
lock:
  %locked = call i1 @try_lock(ptr @large_cache_taken)
  br i1 %locked, label %shared, label %free
shared:
  call void @give_cached(ptr @large_cache, ptr %block, i64 $LARGE_CACHE_BYTES)
  store atomic i64 0, ptr @large_cache_taken release, align 8
  ret void
free:
  call void @free_block(ptr %block)
  ret void
}

define internal i1 @try_lock(ptr %lock) {
  %was = atomicrmw xchg ptr %lock, i64 1 acquire
  %locked = icmp eq i64 %was, 0
  ret i1 %locked
}

; A cached block that is large enough and wastes at most an eighth; or else null.
define internal ptr @take_cached(ptr %cache, i64 %wanted) noinline {
start:
  %slack = lshr i64 %wanted, 3
  br label %look
look:
  %index = phi i64 [0, %start], [%next, %skip]
  %slot = getelementptr ptr, ptr %cache[Cache.slots], i64 %index
  %block = load ptr, ptr %slot
  %vacant = icmp eq ptr %block, null
  br i1 %vacant, label %skip, label %measure
measure:
  %capacity = load i64, ptr %block[Block.capacity]
  %waste = sub i64 %capacity, %wanted
  %fits = icmp ule i64 %waste, %slack
  br i1 %fits, label %take, label %skip
take:
  call void @vacate(ptr %cache, ptr %slot, i64 %capacity)
  ret ptr %block
skip:
  %next = add i64 %index, 1
  %end = icmp eq i64 %next, $CACHE_SLOTS
  br i1 %end, label %none, label %look
none:
  ret ptr null
}

; Keeps `block`, freeing others in turn until it has a slot and the total is within `limit`.
define internal void @give_cached(ptr %cache, ptr %block, i64 %limit) noinline {
start:
  %capacity = load i64, ptr %block[Block.capacity]
  br label %retry
retry:
  %total = load i64, ptr %cache[Cache.total]
  %grown = add i64 %total, %capacity
  %room = icmp ule i64 %grown, %limit
  br i1 %room, label %look, label %evict
look:
  %index = phi i64 [0, %retry], [%next, %skip]
  %slot = getelementptr ptr, ptr %cache[Cache.slots], i64 %index
  %other = load ptr, ptr %slot
  %vacant = icmp eq ptr %other, null
  br i1 %vacant, label %keep, label %skip
keep:
  store ptr %block, ptr %slot
  store i64 %grown, ptr %cache[Cache.total]
  ret void
skip:
  %next = add i64 %index, 1
  %end = icmp eq i64 %next, $CACHE_SLOTS
  br i1 %end, label %evict, label %look
evict:
  call void @evict_one(ptr %cache)
  br label %retry
}

define internal void @evict_one(ptr %cache) noinline {
  %turn = load i64, ptr %cache[Cache.victim]
  %next = add i64 %turn, 1
  store i64 %next, ptr %cache[Cache.victim]
  %index = urem i64 %turn, $CACHE_SLOTS
  %slot = getelementptr ptr, ptr %cache[Cache.slots], i64 %index
  %block = load ptr, ptr %slot
  %vacant = icmp eq ptr %block, null
  br i1 %vacant, label %done, label %evict
evict:
  %capacity = load i64, ptr %block[Block.capacity]
  call void @vacate(ptr %cache, ptr %slot, i64 %capacity)
  call void @free_block(ptr %block)
  br label %done
done:
  ret void
}

define internal void @vacate(ptr %cache, ptr %slot, i64 %capacity) {
  store ptr null, ptr %slot
  %total = load i64, ptr %cache[Cache.total]
  %less = sub i64 %total, %capacity
  store i64 %less, ptr %cache[Cache.total]
  ret void
}

define internal void @empty_cache(ptr %cache) cold {
start:
  br label %evict
evict:
  call void @evict_one(ptr %cache)
  %total = load i64, ptr %cache[Cache.total]
  %empty = icmp eq i64 %total, 0
  br i1 %empty, label %done, label %evict
done:
  ret void
}

; After a fork. If a thread that is gone was changing the cache, its blocks cannot be trusted.
define internal void @reset_large_cache() cold {
  %locked = call i1 @try_lock(ptr @large_cache_taken)
  br i1 %locked, label %done, label %forget
forget:
  call void @llvm.memset(ptr @large_cache, i8 0, i64 $sizeof.Cache, i1 false)
  br label %done
done:
  store i64 0, ptr @large_cache_taken
  ret void
}

; NumPy's `PyDataMem_Handler`, through which a returned array owns, resizes and frees its block.
@memory_handler_name = internal constant [12 x i8] c"mem_handler\00"
@memory_handler = internal constant { [11 x i8], [116 x i8], i8, ptr, ptr, ptr, ptr, ptr } {
  [11 x i8] c"loopwright\00", [116 x i8] zeroinitializer, i8 1, ptr null,
  ptr @numpy_malloc, ptr @numpy_calloc, ptr @numpy_realloc, ptr @numpy_free
}

define internal ptr @numpy_malloc(ptr %context, i64 %size) noinline cold {
  %capacity = call i64 @llvm.umax(i64 %size, i64 1)
  %block = call ptr @new_block(i64 %capacity)
  %failed = icmp eq ptr %block, null
  %data = getelementptr i8, ptr %block, i64 $ALIGNMENT
  %result = select i1 %failed, ptr null, ptr %data
  ret ptr %result
}

define internal ptr @numpy_calloc(ptr %context, i64 %count, i64 %itemsize) cold {
  %size = mul i64 %count, %itemsize
  %data = call ptr @numpy_malloc(ptr null, i64 %size)
  %failed = icmp eq ptr %data, null
  %cleared = select i1 %failed, i64 0, i64 %size
  call void @llvm.memset(ptr %data, i8 0, i64 %cleared, i1 false)
  ret ptr %data
}

define internal ptr @numpy_realloc(ptr %context, ptr %old, i64 %size) cold {
  %data = call ptr @numpy_malloc(ptr null, i64 %size)
  %failed = icmp eq ptr %data, null
  br i1 %failed, label %done, label %move
move:
  %block = getelementptr i8, ptr %old, i64 -$ALIGNMENT
  %capacity = load i64, ptr %block[Block.capacity]
  %kept = call i64 @llvm.umin(i64 %capacity, i64 %size)
  call void @llvm.memcpy(ptr %data, ptr %old, i64 %kept, i1 false)
  call void @free_block(ptr %block)
  br label %done
done:
  ret ptr %data
}

define internal void @numpy_free(ptr %context, ptr %data, i64 %size) {
  %block = getelementptr i8, ptr %data, i64 -$ALIGNMENT
  %thread = call ptr @known_thread()
  %known = icmp ne ptr %thread, null
  br i1 %known, label %recycle, label %free
recycle:
  call void @recycle(ptr %thread, ptr %block)
  ret void
free:
  call void @free_block(ptr %block)
  ret void
}
