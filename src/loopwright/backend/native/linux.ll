; Stacks and pages on Linux, with glibc.

declare i32 @madvise(ptr, i64, i32)
declare i32 @pthread_getattr_np(i64, ptr)
declare i32 @pthread_attr_getstack(ptr, ptr, ptr)

define internal i32 @create_thread(ptr %id.slot, ptr %function, ptr %argument) {
  %error = call i32 @pthread_create(ptr %id.slot, ptr null, ptr %function, ptr %argument)
  ret i32 %error
}

; Stores the lowest address of a thread's stack, and its size. Returns whether those are known.
define internal i1 @find_stack(i64 %id, ptr %low.slot, ptr %size.slot) {
  %attributes = alloca %Opaque
  %error = call i32 @pthread_getattr_np(i64 %id, ptr %attributes)
  %found = icmp eq i32 %error, 0
  br i1 %found, label %read, label %done
read:
  call i32 @pthread_attr_getstack(ptr %attributes, ptr %low.slot, ptr %size.slot)
  call i32 @pthread_attr_destroy(ptr %attributes)
  br label %done
done:
  ret i1 %found
}

; Whole pages go back to the system, which clears each when it is next touched. Returns whether the
; system took them; otherwise nothing is cleared.
define internal i1 @clear_lazily(ptr %data, i64 %size) {
  %past = getelementptr i8, ptr %data, i64 $PAGE_BYTES
  %first = call ptr @llvm.ptrmask(ptr %past, i64 -$PAGE_BYTES)
  %end = getelementptr i8, ptr %data, i64 %size
  %last = call ptr @llvm.ptrmask(ptr %end, i64 -$PAGE_BYTES)
  %start_at = ptrtoint ptr %data to i64
  %first_at = ptrtoint ptr %first to i64
  %last_at = ptrtoint ptr %last to i64
  %end_at = ptrtoint ptr %end to i64
  %inner = sub i64 %last_at, %first_at
  %status = call i32 @madvise(ptr %first, i64 %inner, i32 $MADV_DONTNEED)
  %given = icmp eq i32 %status, 0
  br i1 %given, label %ends, label %refused
ends:
  %head = sub i64 %first_at, %start_at
  %tail = sub i64 %end_at, %last_at
  call void @llvm.memset(ptr %data, i8 0, i64 %head, i1 false)
  call void @llvm.memset(ptr %last, i8 0, i64 %tail, i1 false)
  ret i1 true
refused:
  ret i1 false
}

define internal void @prefer_huge_pages(ptr %data, i64 %size) {
  %page = call ptr @llvm.ptrmask(ptr %data, i64 -$PAGE_BYTES)
  call i32 @madvise(ptr %page, i64 %size, i32 $MADV_HUGEPAGE)
  ret void
}
