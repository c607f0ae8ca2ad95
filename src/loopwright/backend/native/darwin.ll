; Stacks and pages on macOS. linux.ll says what each routine does.

declare i32 @pthread_attr_init(ptr)
declare i32 @pthread_attr_setstacksize(ptr, i64)
declare i64 @pthread_get_stackaddr_np(i64)
declare i64 @pthread_get_stacksize_np(i64)

; A task may recurse as deeply as the main thread, for which the usual 512 KiB are too few.
define internal i32 @create_thread(ptr %id.slot, ptr %function, ptr %argument) {
  %attributes = alloca %Opaque
  call i32 @pthread_attr_init(ptr %attributes)
  call i32 @pthread_attr_setstacksize(ptr %attributes, i64 $THREAD_STACK_BYTES)
  %error = call i32 @pthread_create(ptr %id.slot, ptr %attributes, ptr %function, ptr %argument)
  call i32 @pthread_attr_destroy(ptr %attributes)
  ret i32 %error
}

define internal i1 @find_stack(i64 %id, ptr %low.slot, ptr %size.slot) {
  %high = call i64 @pthread_get_stackaddr_np(i64 %id)
  %size = call i64 @pthread_get_stacksize_np(i64 %id)
  %low = sub i64 %high, %size
  store i64 %low, ptr %low.slot
  store i64 %size, ptr %size.slot
  ret i1 true
}

; A page that `madvise` gives up may come back with its old contents.
define internal i1 @clear_lazily(ptr %data, i64 %size) {
  ret i1 false
}

define internal void @prefer_huge_pages(ptr %data, i64 %size) {
  ret void
}
