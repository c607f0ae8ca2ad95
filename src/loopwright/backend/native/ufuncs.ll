; The inner loop of every ufunc that `vectorize` and `guvectorize` make. It hands a run of each
; operand, as an array whose first axis is the run, to a Python callable.
;
; `plan` is words: the callable, the number of operands, and for each its dtype, its number of core
; axes, and the position of each of those in `sizes`.

declare i32 @PyGILState_Ensure()
declare void @PyGILState_Release(i32)
declare ptr @PyErr_Occurred()
declare i32 @feclearexcept(i32)

define void @lw_ufunc_loop(ptr %data, ptr %sizes, ptr %steps, ptr %plan) {
start:
  %arrays = alloca ptr, i64 64
  %shape = alloca i64, i64 64
  %strides = alloca i64, i64 64
  %lock = call i32 @PyGILState_Ensure()
  %callable = load ptr, ptr %plan
  %count_at = getelementptr i64, ptr %plan, i64 1
  %count = load i64, ptr %count_at
  %first_words = getelementptr i64, ptr %plan, i64 2
  %first_steps = getelementptr i64, ptr %steps, i64 %count
  %length = load i64, ptr %sizes
  store i64 %length, ptr %shape
  %new = call ptr @numpy_function(i64 $PyArray_NewFromDescr)
  %ndarray = load ptr, ptr @lw_process[Process.ndarray]
  br label %next

next:
  %made = phi i64 [0, %start], [%following, %wrap]
  %words = phi ptr [%first_words, %start], [%word, %wrap]
  %core_steps = phi ptr [%first_steps, %start], [%core_step, %wrap]
  ; NumPy goes on calling after an error, and a view may have failed for lack of memory.
  %error = call ptr @PyErr_Occurred()
  %failed = icmp ne ptr %error, null
  br i1 %failed, label %release, label %test

test:
  %is_complete = icmp eq i64 %made, %count
  br i1 %is_complete, label %run, label %operand

operand:
  %dtype = load ptr, ptr %words
  %cores_at = getelementptr i64, ptr %words, i64 1
  %cores = load i64, ptr %cores_at
  %positions = getelementptr i64, ptr %words, i64 2
  %step_at = getelementptr i64, ptr %steps, i64 %made
  %step = load i64, ptr %step_at
  store i64 %step, ptr %strides
  br label %axes

axes:
  %ndim = phi i64 [1, %operand], [%deeper, %axis]
  %word = phi ptr [%positions, %operand], [%next_word, %axis]
  %core_step = phi ptr [%core_steps, %operand], [%next_step, %axis]
  %has_all = icmp ugt i64 %ndim, %cores
  br i1 %has_all, label %wrap, label %axis

axis:
  %position = load i64, ptr %word
  %size_from = getelementptr i64, ptr %sizes, i64 %position
  %size = load i64, ptr %size_from
  %size_to = getelementptr i64, ptr %shape, i64 %ndim
  store i64 %size, ptr %size_to
  %stride = load i64, ptr %core_step
  %stride_to = getelementptr i64, ptr %strides, i64 %ndim
  store i64 %stride, ptr %stride_to
  %deeper = add i64 %ndim, 1
  %next_word = getelementptr i64, ptr %word, i64 1
  %next_step = getelementptr i64, ptr %core_step, i64 1
  br label %axes

wrap:
  %address_at = getelementptr ptr, ptr %data, i64 %made
  %address = load ptr, ptr %address_at
  %rank = trunc i64 %ndim to i32
  call void @Py_IncRef(ptr %dtype)
  %array = call ptr %new(ptr %ndarray, ptr %dtype, i32 %rank, ptr %shape, ptr %strides, ptr %address, i32 $NPY_WRITEABLE, ptr null)
  %slot = getelementptr ptr, ptr %arrays, i64 %made
  store ptr %array, ptr %slot
  %following = add i64 %made, 1
  br label %next

run:
  %result = call ptr @PyObject_Vectorcall(ptr %callable, ptr %arrays, i64 %count, ptr null)
  call void @Py_DecRef(ptr %result)
  br label %release

release:
  %left = phi i64 [%made, %next], [%made, %run], [%fewer, %drop]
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
  call i32 @feclearexcept(i32 -1)
  call void @PyGILState_Release(i32 %lock)
  ret void
}
