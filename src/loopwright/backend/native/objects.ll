; Objects on the heap, and their Python twins.
;
; All objects of a call are on one ring, so what an error passes by is freed when the call ends.
; Only the calling thread sees an object, so counts are not atomic.

define internal ptr @open_heap(ptr %thread, ptr %heap) {
  store ptr %heap, ptr %heap[Header.previous]
  store ptr %heap, ptr %heap[Header.next]
  store ptr null, ptr %heap[Heap.dying]
  store ptr %heap, ptr %heap[Heap.queue]
  store ptr null, ptr %heap[Heap.known]
  store i64 0, ptr %heap[Heap.count]
  store i64 $FIRST_COLLECTION, ptr %heap[Heap.limit]
  %outer = load ptr, ptr %thread[Thread.heap]
  store ptr %heap, ptr %thread[Thread.heap]
  ret ptr %outer
}

define internal void @close_heap(ptr %thread, ptr %outer) {
start:
  %heap = load ptr, ptr %thread[Thread.heap]
  %first = load ptr, ptr %heap[Header.next]
  br label %test
test:
  %object = phi ptr [%first, %start], [%next, %free]
  %all = icmp eq ptr %object, %heap
  br i1 %all, label %done, label %free
free:
  %next = load ptr, ptr %object[Header.next]
  call void @free_object(ptr %thread, ptr %object)
  br label %test
done:
  %known = load ptr, ptr %heap[Heap.known]
  call void @Py_DecRef(ptr %known)
  store ptr %outer, ptr %thread[Thread.heap]
  ret void
}

; An object on the ring, of which only `kind` is filled in; null if there is no memory.
define noalias ptr @lw_new_object(ptr %thread, ptr %kind, i64 %size) {
  %object = call ptr @malloc(i64 %size)
  %failed = icmp eq ptr %object, null
  br i1 %failed, label %done, label %made
made:
  %ring = load ptr, ptr %thread[Thread.heap]
  %next = load ptr, ptr %ring[Header.next]
  store ptr %ring, ptr %object[Header.previous]
  store ptr %next, ptr %object[Header.next]
  store ptr %object, ptr %next[Header.previous]
  store ptr %object, ptr %ring[Header.next]
  store ptr %kind, ptr %object[Header.kind]
  %count = load i64, ptr %ring[Heap.count]
  %more = add i64 %count, 1
  store i64 %more, ptr %ring[Heap.count]
  br label %done
done:
  ret ptr %object
}

define internal void @take_off_ring(ptr %thread, ptr %object) alwaysinline {
  %before = load ptr, ptr %object[Header.previous]
  %after = load ptr, ptr %object[Header.next]
  store ptr %after, ptr %before[Header.next]
  store ptr %before, ptr %after[Header.previous]
  %heap = load ptr, ptr %thread[Thread.heap]
  %count = load i64, ptr %heap[Heap.count]
  %fewer = sub i64 %count, 1
  store i64 %fewer, ptr %heap[Heap.count]
  ret void
}

; An object whose last reference goes while a destructor runs waits its turn, linked by `previous`.
define void @lw_destroy(ptr %thread, ptr %first) {
start:
  call void @take_off_ring(ptr %thread, ptr %first)
  %heap = load ptr, ptr %thread[Thread.heap]
  %waiting = load ptr, ptr %heap[Heap.dying]
  %nested = icmp ne ptr %waiting, null
  %link = select i1 %nested, ptr %waiting, ptr %heap
  store ptr %link, ptr %first[Header.previous]
  store ptr %first, ptr %heap[Heap.dying]
  br i1 %nested, label %done, label %clear
clear:
  %object = phi ptr [%first, %start], [%next, %clear]
  %rest = load ptr, ptr %object[Header.previous]
  store ptr %rest, ptr %heap[Heap.dying]
  %kind = load ptr, ptr %object[Header.kind]
  %release_slots = load ptr, ptr %kind[Kind.clear]
  call void %release_slots(ptr %thread, ptr %object)
  call void @free_object(ptr %thread, ptr %object)
  %next = load ptr, ptr %heap[Heap.dying]
  %none = icmp eq ptr %next, %heap
  br i1 %none, label %finish, label %clear
finish:
  store ptr null, ptr %heap[Heap.dying]
  br label %done
done:
  ret void
}

define internal void @free_object(ptr %thread, ptr %object) noinline {
start:
  %kind = load ptr, ptr %object[Header.kind]
  %count = load i64, ptr %kind[Kind.tables]
  %tables = getelementptr i8, ptr %object, i64 $sizeof.Header
  br label %test
test:
  %at = phi i64 [0, %start], [%next, %table]
  %all = icmp eq i64 %at, %count
  br i1 %all, label %rest, label %table
table:
  %one = getelementptr [$sizeof.Table x i8], ptr %tables, i64 %at
  %entries = load ptr, ptr %one[Table.entries]
  call void @free(ptr %entries)
  %next = add nuw i64 %at, 1
  br label %test
rest:
  %twin = load ptr, ptr %object[Header.twin]
  call void @free(ptr %object)
  %seen = icmp ne ptr %twin, null
  br i1 %seen, label %let_go, label %done
let_go:
  %was_released = call i1 @take_gil(ptr %thread)
  call void @Py_DecRef(ptr %twin)
  call void @restore_gil(ptr %thread, i1 %was_released)
  br label %done
done:
  ret void
}

; The one object for this Python object: that made from it earlier, or else `fresh`, or else null.
; It gains a reference, so that it lives until the call ends.
define ptr @lw_twin_of(ptr %thread, ptr %twin, ptr %fresh) {
start:
  %heap = load ptr, ptr %thread[Thread.heap]
  %table = load ptr, ptr %heap[Heap.known]
  %lacking = icmp eq ptr %table, null
  br i1 %lacking, label %make, label %look
make:
  %new = call ptr @PyDict_New()
  store ptr %new, ptr %heap[Heap.known]
  %no_table = icmp eq ptr %new, null
  br i1 %no_table, label %none, label %look
look:
  %known = phi ptr [%table, %start], [%new, %make]
  %key = call ptr @PyLong_FromVoidPtr(ptr %twin)
  %value = call ptr @PyLong_FromVoidPtr(ptr %fresh)
  %no_key = icmp eq ptr %key, null
  %no_value = icmp eq ptr %value, null
  %no_memory = or i1 %no_key, %no_value
  br i1 %no_memory, label %none, label %choose
choose:
  %only_asks = icmp eq ptr %fresh, null
  br i1 %only_asks, label %ask, label %insert
ask:
  %found = call ptr @PyDict_GetItemWithError(ptr %known, ptr %key)
  br label %answered
insert:
  %inserted = call ptr @PyDict_SetDefault(ptr %known, ptr %key, ptr %value)
  br label %answered
answered:
  %entry = phi ptr [%found, %ask], [%inserted, %insert]
  call void @Py_DecRef(ptr %key)
  call void @Py_DecRef(ptr %value)
  %no_entry = icmp eq ptr %entry, null
  br i1 %no_entry, label %none, label %read
read:
  %object = call ptr @PyLong_AsVoidPtr(ptr %entry)
  %old_twin = load ptr, ptr %object[Header.twin]
  %is_new = icmp eq ptr %old_twin, null
  br i1 %is_new, label %adopt, label %done
adopt:
  call void @Py_IncRef(ptr %twin)
  store ptr %twin, ptr %object[Header.twin]
  br label %done
done:
  %references = load i64, ptr %object[Header.references]
  %more = add i64 %references, 1
  store i64 %more, ptr %object[Header.references]
  ret ptr %object
none:
  call void @PyErr_Clear()
  ret ptr null
}

; A new reference to the object's twin, which `update_twins` will fill; null if there is no memory.
define ptr @lw_box_object(ptr %thread, ptr %object) {
start:
  %old = load ptr, ptr %object[Header.twin]
  %unseen = icmp eq ptr %old, null
  br i1 %unseen, label %create, label %seen
create:
  %kind = load ptr, ptr %object[Header.kind]
  %make = load ptr, ptr %kind[Kind.create]
  %new = call ptr %make(ptr %thread, ptr %object)
  store ptr %new, ptr %object[Header.twin]
  %failed = icmp eq ptr %new, null
  br i1 %failed, label %done, label %seen
seen:
  %twin = phi ptr [%old, %start], [%new, %create]
  call void @lw_enqueue(ptr %thread, ptr %object)
  call void @Py_IncRef(ptr %twin)
  ret ptr %twin
done:
  ret ptr null
}

define void @lw_enqueue(ptr %thread, ptr %object) {
  %link = load ptr, ptr %object[Header.queued]
  %is_queued = icmp ne ptr %link, null
  br i1 %is_queued, label %done, label %add
add:
  %heap = load ptr, ptr %thread[Thread.heap]
  %first = load ptr, ptr %heap[Heap.queue]
  store ptr %first, ptr %object[Header.queued]
  store ptr %object, ptr %heap[Heap.queue]
  br label %done
done:
  ret void
}

; Fills the queued instances from their twins, which may queue more. Returns whether all fit.
define internal i1 @fill_instances(ptr %thread) {
start:
  %heap = load ptr, ptr %thread[Thread.heap]
  br label %test
test:
  %object = load ptr, ptr %heap[Heap.queue]
  %all = icmp eq ptr %object, %heap
  br i1 %all, label %done, label %next
next:
  %rest = load ptr, ptr %object[Header.queued]
  store ptr %rest, ptr %heap[Heap.queue]
  store ptr null, ptr %object[Header.queued]
  %kind = load ptr, ptr %object[Header.kind]
  %fill = load ptr, ptr %kind[Kind.fill]
  %twin = load ptr, ptr %object[Header.twin]
  %fits = call i1 %fill(ptr %thread, ptr %object, ptr %twin)
  br i1 %fits, label %test, label %done
done:
  ret i1 %all
}

; Queues the objects that Python has seen, and that the call may have changed.
define internal void @queue_changed(ptr %thread) {
start:
  %heap = load ptr, ptr %thread[Thread.heap]
  br label %walk
walk:
  %last = phi ptr [%heap, %start], [%object, %look], [%object, %add]
  %object = load ptr, ptr %last[Header.next]
  %all = icmp eq ptr %object, %heap
  br i1 %all, label %done, label %look
look:
  %twin = load ptr, ptr %object[Header.twin]
  %kind = load ptr, ptr %object[Header.kind]
  %is_changed = load i1, ptr %kind[Kind.is_changed]
  %seen = icmp ne ptr %twin, null
  %stale = and i1 %seen, %is_changed
  br i1 %stale, label %add, label %walk
add:
  call void @lw_enqueue(ptr %thread, ptr %object)
  br label %walk
done:
  ret void
}

; Fills the twin of each queued object once. Returns `value`, which may be null with an error set;
; or, if filling one raises, drops it and returns null.
define internal ptr @update_twins(ptr %thread, ptr %value) {
start:
  %error = alloca [3 x ptr]
  %instance = getelementptr ptr, ptr %error, i64 1
  %traceback = getelementptr ptr, ptr %error, i64 2
  %heap = load ptr, ptr %thread[Thread.heap]
  %first = load ptr, ptr %heap[Heap.queue]
  %idle = icmp eq ptr %first, %heap
  br i1 %idle, label %done, label %begin
begin:
  call void @PyErr_Fetch(ptr %error, ptr %instance, ptr %traceback)
  br label %store
store:
  %object = phi ptr [%first, %begin], [%next, %go_on]
  %stored = phi ptr [%heap, %begin], [%object, %go_on]
  %failed = phi i1 [false, %begin], [%any_failed, %go_on]
  %rest = load ptr, ptr %object[Header.queued]
  store ptr %rest, ptr %heap[Heap.queue]
  store ptr %stored, ptr %object[Header.queued]
  %kind = load ptr, ptr %object[Header.kind]
  %fill = load ptr, ptr %kind[Kind.store]
  %twin = load ptr, ptr %object[Header.twin]
  %this_failed = call i1 %fill(ptr %thread, ptr %object, ptr %twin)
  br i1 %this_failed, label %again, label %go_on
again:
  ; A signal handler may have raised in Python code, and must not leave the twin half written.
  call void @replace_error(ptr %error, ptr %instance, ptr %traceback)
  call i1 %fill(ptr %thread, ptr %object, ptr %twin)
  call void @PyErr_Clear()
  br label %go_on
go_on:
  %any_failed = or i1 %failed, %this_failed
  %next = load ptr, ptr %heap[Heap.queue]
  %all = icmp eq ptr %next, %heap
  br i1 %all, label %unmark, label %store
unmark:
  %marked = phi ptr [%object, %go_on], [%earlier, %unmark]
  %earlier = load ptr, ptr %marked[Header.queued]
  store ptr null, ptr %marked[Header.queued]
  %end = icmp eq ptr %earlier, %heap
  br i1 %end, label %restore, label %unmark
restore:
  %type = load ptr, ptr %error
  %raised = load ptr, ptr %instance
  %frames = load ptr, ptr %traceback
  call void @PyErr_Restore(ptr %type, ptr %raised, ptr %frames)
  br i1 %any_failed, label %drop, label %done
drop:
  call void @Py_DecRef(ptr %value)
  ret ptr null
done:
  ret ptr %value
}

; Fetches the error that is set, or else a `MemoryError`, in place of one that was fetched earlier.
define internal void @replace_error(ptr %type, ptr %instance, ptr %traceback) noinline cold {
  %set = call ptr @PyErr_Occurred()
  %is_set = icmp ne ptr %set, null
  br i1 %is_set, label %fetch, label %no_memory
no_memory:
  call ptr @PyErr_NoMemory()
  br label %fetch
fetch:
  %class = load ptr, ptr %type
  %error = load ptr, ptr %instance
  %frames = load ptr, ptr %traceback
  call void @PyErr_Fetch(ptr %type, ptr %instance, ptr %traceback)
  call void @Py_DecRef(ptr %class)
  call void @Py_DecRef(ptr %error)
  call void @Py_DecRef(ptr %frames)
  ret void
}
