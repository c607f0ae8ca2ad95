; Frees cycles of objects during a call, by trial deletion.
;
; The references that objects hold are taken off the counts. What still has one is held by a
; variable, and is marked with all that it leads to. `Header.queued` is the mark and the work list.

define void @lw_collect_if_due(ptr %thread) {
  %heap = load ptr, ptr %thread[Thread.heap]
  %count = load i64, ptr %heap[Heap.count]
  %limit = load i64, ptr %heap[Heap.limit]
  %due = icmp sgt i64 %count, %limit
  br i1 %due, label %collect, label %done
collect:
  call void @for_each_object(ptr %thread, ptr %heap, ptr @discount_parts)
  call void @for_each_object(ptr %thread, ptr %heap, ptr @mark_if_held)
  call void @for_each_object(ptr %thread, ptr %heap, ptr @recount_parts)
  call void @for_each_object(ptr %thread, ptr %heap, ptr @clear_if_unmarked)
  call void @for_each_object(ptr %thread, ptr %heap, ptr @free_if_unmarked)
  %left = load i64, ptr %heap[Heap.count]
  %grown = mul i64 %left, $COLLECTION_GROWTH
  %next = add i64 %grown, $FIRST_COLLECTION
  store i64 %next, ptr %heap[Heap.limit]
  br label %done
done:
  ret void
}

; `action` may free the object that it is given, and no other.
define internal void @for_each_object(ptr %thread, ptr %heap, ptr %action) noinline {
start:
  %first = load ptr, ptr %heap[Header.next]
  br label %test
test:
  %object = phi ptr [%first, %start], [%next, %act]
  %all = icmp eq ptr %object, %heap
  br i1 %all, label %done, label %act
act:
  %next = load ptr, ptr %object[Header.next]
  call void %action(ptr %thread, ptr %object)
  br label %test
done:
  ret void
}

define internal void @for_each_part(ptr %thread, ptr %object, ptr %action) {
  %kind = load ptr, ptr %object[Header.kind]
  %traverse = load ptr, ptr %kind[Kind.traverse]
  %is_leaf = icmp eq ptr %traverse, null
  br i1 %is_leaf, label %done, label %visit
visit:
  call void %traverse(ptr %thread, ptr %object, ptr %action)
  br label %done
done:
  ret void
}

define internal void @add_references(ptr %object, i64 %change) {
  %references = load i64, ptr %object[Header.references]
  %changed = add i64 %references, %change
  store i64 %changed, ptr %object[Header.references]
  ret void
}

define internal void @discount(ptr %thread, ptr %object) {
  call void @add_references(ptr %object, i64 -1)
  ret void
}

define internal void @recount(ptr %thread, ptr %object) {
  call void @add_references(ptr %object, i64 1)
  ret void
}

define internal void @discount_parts(ptr %thread, ptr %object) {
  call void @for_each_part(ptr %thread, ptr %object, ptr @discount)
  ret void
}

; Garbage gets one more reference, so that clearing other garbage does not destroy it.
define internal void @recount_parts(ptr %thread, ptr %object) {
  call void @for_each_part(ptr %thread, ptr %object, ptr @recount)
  %mark = load ptr, ptr %object[Header.queued]
  %is_garbage = icmp eq ptr %mark, null
  %extra = zext i1 %is_garbage to i64
  call void @add_references(ptr %object, i64 %extra)
  ret void
}

define internal void @mark_if_held(ptr %thread, ptr %root) {
start:
  %heap = load ptr, ptr %thread[Thread.heap]
  %references = load i64, ptr %root[Header.references]
  %is_held = icmp sgt i64 %references, 0
  br i1 %is_held, label %mark, label %done
mark:
  call void @lw_enqueue(ptr %thread, ptr %root)
  br label %test
test:
  %object = load ptr, ptr %heap[Heap.queue]
  %all = icmp eq ptr %object, %heap
  br i1 %all, label %done, label %visit
visit:
  %rest = load ptr, ptr %object[Header.queued]
  store ptr %rest, ptr %heap[Heap.queue]
  call void @for_each_part(ptr %thread, ptr %object, ptr @lw_enqueue)
  br label %test
done:
  ret void
}

define internal void @clear_if_unmarked(ptr %thread, ptr %object) {
  %mark = load ptr, ptr %object[Header.queued]
  %is_garbage = icmp eq ptr %mark, null
  br i1 %is_garbage, label %clear, label %done
clear:
  %kind = load ptr, ptr %object[Header.kind]
  %release_slots = load ptr, ptr %kind[Kind.clear]
  call void %release_slots(ptr %thread, ptr %object)
  br label %done
done:
  ret void
}

define internal void @free_if_unmarked(ptr %thread, ptr %object) {
  %mark = load ptr, ptr %object[Header.queued]
  store ptr null, ptr %object[Header.queued]
  %is_garbage = icmp eq ptr %mark, null
  br i1 %is_garbage, label %free, label %done
free:
  call void @take_off_ring(ptr %thread, ptr %object)
  call void @free_object(ptr %thread, ptr %object)
  br label %done
done:
  ret void
}
