; The inner loop of every ufunc that `vectorize` and `guvectorize` make. It hands a run of each
; operand, as an array whose first axis is the run, to a Python callable.
;
; `plan` is words: the callable, the number of operands, and whether the first may be left out.
; Then, for each operand: a spare array of its dtype and rank, and the position in `sizes` of each
; core axis. The spare is pointed at the run unless another call is using it.
; An operand that is left out, because it is the very output, is passed as `None`.

declare i32 @PyGILState_Ensure()
declare void @PyGILState_Release(i32)
declare i32 @fetestexcept(i32)
declare i32 @feclearexcept(i32)

define void @lw_ufunc_loop(ptr %data, ptr %sizes, ptr %steps, ptr %plan) {
start:
  %arrays = alloca ptr, i64 64
  %lock = call i32 @PyGILState_Ensure()
  %callable = load ptr, ptr %plan
  %count_at = getelementptr i64, ptr %plan, i64 1
  %count = load i64, ptr %count_at
  %first_words = getelementptr i64, ptr %plan, i64 3
  %first_steps = getelementptr i64, ptr %steps, i64 %count
  %length = load i64, ptr %sizes
  %update = call ptr @numpy_function(i64 $PyArray_UpdateFlags)
  ; NumPy goes on calling after an error.
  %error = call ptr @PyErr_Occurred()
  %failed = icmp ne ptr %error, null
  br i1 %failed, label %finish, label %next

next:
  %made = phi i64 [0, %start], [%following, %filled]
  %words = phi ptr [%first_words, %start], [%word, %filled]
  %core_steps = phi ptr [%first_steps, %start], [%core_step, %filled]
  %is_complete = icmp eq i64 %made, %count
  br i1 %is_complete, label %run, label %operand

operand:
  %spare = load ptr, ptr %words
  %array = call ptr @unused_view(ptr %spare)
  %is_missing = icmp eq ptr %array, null
  br i1 %is_missing, label %release, label %outer

outer:
  %slot = getelementptr ptr, ptr %arrays, i64 %made
  store ptr %array, ptr %slot
  %address_at = getelementptr ptr, ptr %data, i64 %made
  %address = load ptr, ptr %address_at
  store ptr %address, ptr %array[Array.data]
  %rank = load i32, ptr %array[Array.ndim]
  %ndim = zext i32 %rank to i64
  %shape = load ptr, ptr %array[Array.shape]
  %strides = load ptr, ptr %array[Array.strides]
  store i64 %length, ptr %shape
  %step_at = getelementptr i64, ptr %steps, i64 %made
  %step = load i64, ptr %step_at
  store i64 %step, ptr %strides
  %positions = getelementptr i64, ptr %words, i64 1
  br label %axes

axes:
  %at = phi i64 [1, %outer], [%deeper, %axis]
  %word = phi ptr [%positions, %outer], [%next_word, %axis]
  %core_step = phi ptr [%core_steps, %outer], [%next_step, %axis]
  %has_all = icmp eq i64 %at, %ndim
  br i1 %has_all, label %filled, label %axis

axis:
  %position = load i64, ptr %word
  %size_from = getelementptr i64, ptr %sizes, i64 %position
  %size = load i64, ptr %size_from
  %size_to = getelementptr i64, ptr %shape, i64 %at
  store i64 %size, ptr %size_to
  %stride = load i64, ptr %core_step
  %stride_to = getelementptr i64, ptr %strides, i64 %at
  store i64 %stride, ptr %stride_to
  %deeper = add i64 %at, 1
  %next_word = getelementptr i64, ptr %word, i64 1
  %next_step = getelementptr i64, ptr %core_step, i64 1
  br label %axes

filled:
  call void %update(ptr %array, i32 $NPY_UPDATE_ALL)
  %following = add i64 %made, 1
  br label %next

run:
  %first = load ptr, ptr %arrays
  %in_place = call i1 @is_in_place(ptr %data, ptr %steps, ptr %plan, i64 %count)
  %passed = select i1 %in_place, ptr @_Py_NoneStruct, ptr %first
  store ptr %passed, ptr %arrays
  %result = call ptr @PyObject_Vectorcall(ptr %callable, ptr %arrays, i64 %count, ptr null)
  call void @Py_DecRef(ptr %result)
  store ptr %first, ptr %arrays
  br label %release

release:
  %left = phi i64 [%made, %operand], [%made, %run], [%fewer, %drop]
  %is_empty = icmp eq i64 %left, 0
  br i1 %is_empty, label %finish, label %drop

drop:
  %fewer = sub i64 %left, 1
  %held_at = getelementptr ptr, ptr %arrays, i64 %fewer
  %held = load ptr, ptr %held_at
  call void @Py_DecRef(ptr %held)
  br label %release

finish:
  ; Vector code computes values that it does not use, of which NumPy must not warn.
  ; Clearing is slow on x86, and seldom needed.
  %raised = call i32 @fetestexcept(i32 $FE_WATCHED)
  %is_clean = icmp eq i32 %raised, 0
  br i1 %is_clean, label %leave, label %clear

clear:
  call i32 @feclearexcept(i32 %raised)
  br label %leave

leave:
  call void @PyGILState_Release(i32 %lock)
  ret void
}

define internal ptr @unused_view(ptr %spare) {
  %references = load i32, ptr %spare
  %is_free = icmp eq i32 %references, 1
  br i1 %is_free, label %same, label %other

same:
  call void @Py_IncRef(ptr %spare)
  ret ptr %spare

other:
  %view = call ptr @numpy_function(i64 $PyArray_View)
  %array = call ptr %view(ptr %spare, ptr null, ptr null)
  ret ptr %array
}

define internal i1 @is_in_place(ptr %data, ptr %steps, ptr %plan, i64 %count) {
  %allowed_at = getelementptr i64, ptr %plan, i64 2
  %allowed = load i64, ptr %allowed_at
  %last = sub i64 %count, 1
  %address = load ptr, ptr %data
  %out_address_at = getelementptr ptr, ptr %data, i64 %last
  %out_address = load ptr, ptr %out_address_at
  %step = load i64, ptr %steps
  %out_step_at = getelementptr i64, ptr %steps, i64 %last
  %out_step = load i64, ptr %out_step_at
  %may = icmp ne i64 %allowed, 0
  %same_start = icmp eq ptr %address, %out_address
  %same_step = icmp eq i64 %step, %out_step
  %same = and i1 %same_start, %same_step
  %result = and i1 %may, %same
  ret i1 %result
}
