; From Python arrays to words, checking them against an `ArrayShape`.
;
; An argument is borrowed from the caller, and must match its shape exactly, so that the best
; specialisation gets it. With `%adopting`, the array comes from a call-out or a container instead.

define i1 @lw_unbox_array(ptr %thread, ptr %layout, ptr %object, ptr %words, i1 %adopting) {
start:
  %is_array = call i1 @is_array_of(ptr %layout, ptr %object)
  br i1 %is_array, label %axes, label %no
axes:
  %laid_out = call i1 @unbox_axes(ptr %thread, ptr %layout, ptr %object, ptr %words, i1 %adopting)
  br i1 %laid_out, label %header, label %no
header:
  %data = load ptr, ptr %object[Array.data]
  store ptr %data, ptr %words[Words.data]
  %numpy_flags = load i32, ptr %object[Array.flags]
  %writable_bit = and i32 %numpy_flags, $NPY_WRITEABLE
  %writable = icmp ne i32 %writable_bit, 0
  %may_write = select i1 %writable, i64 $ArrayFlag.WRITABLE, i64 0
  %flags = or i64 %may_write, $ArrayFlag.WHOLE
  store i64 %flags, ptr %words[Words.flags]
  br i1 %adopting, label %adopt, label %borrow
borrow:
  %tagged = getelementptr i8, ptr %object, i64 1
  store ptr %tagged, ptr %words[Words.owner]
  ret i1 true
adopt:
  %block = call ptr @adopt(ptr %thread, ptr %object)
  store ptr %block, ptr %words[Words.owner]
  %adopted = icmp ne ptr %block, null
  ret i1 %adopted
no:
  ret i1 false
}

; Whether the class, rank and dtype fit. Dtypes are compared by their fields, not by identity.
define internal i1 @is_array_of(ptr %layout, ptr %object) {
  %type = load ptr, ptr %object[Object.type]
  %ndarray = load ptr, ptr @lw_process[Process.ndarray]
  %memmap = load ptr, ptr @lw_process[Process.memmap]
  %plain = icmp eq ptr %type, %ndarray
  %mapped = icmp eq ptr %type, %memmap
  %is_array = or i1 %plain, %mapped
  br i1 %is_array, label %fields, label %no
fields:
  %ndim = load i32, ptr %object[Array.ndim]
  %dtype = load ptr, ptr %object[Array.dtype]
  %kind = load i8, ptr %dtype[Dtype.kind]
  %order = load i8, ptr %dtype[Dtype.byte_order]
  %itemsize = load i64, ptr %dtype[Dtype.itemsize]
  %wanted_ndim = load i32, ptr %layout[ArrayShape.ndim]
  %wanted_kind = load i8, ptr %layout[ArrayShape.dtype_kind]
  %wanted_itemsize = load i64, ptr %layout[ArrayShape.itemsize]
  %same_ndim = icmp eq i32 %ndim, %wanted_ndim
  %same_kind = icmp eq i8 %kind, %wanted_kind
  %same_itemsize = icmp eq i64 %itemsize, %wanted_itemsize
  %native = icmp ne i8 %order, $BIG_ENDIAN
  %same_number = and i1 %same_kind, %same_itemsize
  %same_dtype = and i1 %same_number, %native
  %same = and i1 %same_dtype, %same_ndim
  ret i1 %same
no:
  ret i1 false
}

; Where an array's strides start among its words. A complex array has one size more than `ndim`.
define internal ptr @strides_in(ptr %layout, ptr %words) {
  %count = load i64, ptr %layout[ArrayShape.words]
  %axis_words = sub i64 %count, $ARRAY_HEADER_WORDS
  %rank = lshr i64 %axis_words, 1
  %strides = getelementptr i64, ptr %words[Words.sizes], i64 %rank
  ret ptr %strides
}

; Copies sizes and strides. Returns whether they suit the layout's unit axis, or its lack of one,
; its axes of one element, and its order (see `classify.py`).
define internal i1 @unbox_axes(ptr %thread, ptr %layout, ptr %object, ptr %words, i1 %adopting) {
start:
  %ndim = load i64, ptr %layout[ArrayShape.ndim]
  %itemsize = load i64, ptr %layout[ArrayShape.itemsize]
  %unit_axis = load i64, ptr %layout[ArrayShape.unit_axis]
  %shape = load ptr, ptr %object[Array.shape]
  %strides = load ptr, ptr %object[Array.strides]
  %our_strides = call ptr @strides_in(ptr %layout, ptr %words)
  %no_unit_axis = icmp slt i64 %unit_axis, 0
  %wants_none = select i1 %adopting, i1 false, i1 %no_unit_axis
  br label %test
test:
  %axis = phi i64 [0, %start], [%next, %copy]
  %elements = phi i64 [1, %start], [%product, %copy]
  %unfit = phi i1 [false, %start], [%any_unfit, %copy]
  %singles = phi i64 [0, %start], [%more_singles, %copy]
  %room = phi i64 [9223372036854775807, %start], [%room_left, %copy]
  %reach = phi i64 [0, %start], [%more_reach, %copy]
  %rises = phi i1 [true, %start], [%still_rises, %copy]
  %all = icmp eq i64 %axis, %ndim
  br i1 %all, label %done, label %copy
copy:
  %size.from = getelementptr i64, ptr %shape, i64 %axis
  %stride.from = getelementptr i64, ptr %strides, i64 %axis
  %size.to = getelementptr i64, ptr %words[Words.sizes], i64 %axis
  %stride.to = getelementptr i64, ptr %our_strides, i64 %axis
  %size = load i64, ptr %size.from
  %stride = load i64, ptr %stride.from
  store i64 %size, ptr %size.to
  store i64 %stride, ptr %stride.to
  %product = mul i64 %elements, %size
  %is_unit = icmp eq i64 %stride, %itemsize
  %wants_unit = icmp eq i64 %axis, %unit_axis
  %differs = select i1 %is_unit, i1 %wants_none, i1 %wants_unit
  %moves = icmp sgt i64 %size, 1
  %axis_unfit = and i1 %differs, %moves
  %any_unfit = or i1 %unfit, %axis_unfit
  %is_single = icmp eq i64 %size, 1
  %single = zext i1 %is_single to i64
  %bit = shl i64 %single, %axis
  %more_singles = or i64 %singles, %bit
  %magnitude = call i64 @llvm.abs(i64 %stride, i1 false)
  %step = select i1 %moves, i64 %magnitude, i64 9223372036854775807
  %steps = sub i64 %size, 1
  %span = mul i64 %steps, %magnitude
  %rest = sub i64 %room, %span
  %room_left = call i64 @llvm.smin(i64 %rest, i64 %step)
  %more_reach = add i64 %reach, %span
  %clears = icmp sgt i64 %step, %reach
  %still_rises = and i1 %rises, %clears
  %next = add i64 %axis, 1
  br label %test
done:
  %work = load i64, ptr %thread[Thread.work]
  %more_work = call i64 @llvm.smax(i64 %work, i64 %elements)
  store i64 %more_work, ptr %thread[Thread.work]
  %empty = icmp eq i64 %elements, 0
  %fits = select i1 %unfit, i1 %empty, i1 true
  %is_shaped = icmp sge i64 %elements, $SHAPED_ELEMENTS
  %noted = select i1 %is_shaped, i64 %singles, i64 0
  %wanted = load i64, ptr %layout[ArrayShape.single_axes]
  %same_singles = icmp eq i64 %noted, %wanted
  %falls = icmp sgt i64 %room, 0
  %row_major = or i1 %falls, %empty
  %other_order = sext i1 %rises to i64
  %order = select i1 %row_major, i64 1, i64 %other_order
  %wanted_order = load i64, ptr %layout[ArrayShape.order]
  %same_order = icmp eq i64 %order, %wanted_order
  %same = and i1 %same_singles, %same_order
  %any_order = icmp eq i64 %wanted_order, 0
  %ordered = or i1 %same_order, %any_order
  %allowed = select i1 %adopting, i1 %ordered, i1 %same
  %suits = and i1 %fits, %allowed
  ret i1 %suits
}
