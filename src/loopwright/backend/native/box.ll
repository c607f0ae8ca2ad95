; From words to Python arrays. Each function returns a new reference, or null with an error set.

; The owner's Python object if the array is all of it, or else a view that keeps that object alive.
define ptr @lw_box_array(ptr %layout, ptr %words) {
start:
  %owner = load ptr, ptr %words[Words.owner]
  %flags = load i64, ptr %words[Words.flags]
  %whole_bit = and i64 %flags, $ArrayFlag.WHOLE
  %whole = icmp ne i64 %whole_bit, 0
  %counted = call i1 @is_block(ptr %owner)
  br i1 %counted, label %block, label %argument
argument:
  %untagged = getelementptr i8, ptr %owner, i64 -1
  br label %known
block:
  %exposed = call ptr @expose(ptr %owner, ptr %layout, ptr %words, i1 %whole)
  %flat = load i64, ptr %owner[Block.flat]
  %shaped = icmp eq i64 %flat, 0
  %whole_block = and i1 %whole, %shaped
  %failed = icmp eq ptr %exposed, null
  br i1 %failed, label %none, label %known
known:
  %base = phi ptr [%untagged, %argument], [%exposed, %block]
  %same = phi i1 [%whole, %argument], [%whole_block, %block]
  call void @Py_IncRef(ptr %base)
  br i1 %same, label %itself, label %view
itself:
  ret ptr %base
view:
  %type = load ptr, ptr %base[Object.type]
  %array = call ptr @new_view(ptr %type, ptr %layout, ptr %words, ptr %base)
  %missing = icmp eq ptr %array, null
  br i1 %missing, label %undo, label %attach
attach:
  %set_base = call ptr @numpy_function(i64 $PyArray_SetBaseObject)
  call i32 %set_base(ptr %array, ptr %base)
  ret ptr %array
undo:
  call void @Py_DecRef(ptr %base)
  br label %none
none:
  ret ptr null
}

; The block's Python object, borrowed. The first time, it is made, and takes over the memory.
define internal ptr @expose(ptr %block, ptr %layout, ptr %words, i1 %whole) {
start:
  %length.slot = alloca i64
  %existing = load ptr, ptr %block[Block.object]
  %exists = icmp ne ptr %existing, null
  br i1 %exists, label %old, label %new
old:
  ret ptr %existing
new:
  %ndarray = load ptr, ptr @lw_process[Process.ndarray]
  br i1 %whole, label %shaped, label %flat
shaped:
  %as_is = call ptr @new_view(ptr %ndarray, ptr %layout, ptr %words, ptr null)
  br label %made
flat:
  store i64 1, ptr %block[Block.flat]
  %size = load i64, ptr %block[Block.size]
  %itemsize = load i64, ptr %layout[ArrayShape.itemsize]
  %length = udiv i64 %size, %itemsize
  store i64 %length, ptr %length.slot
  %data = getelementptr i8, ptr %block, i64 $ALIGNMENT
  %row = call ptr @new_array(ptr %ndarray, ptr %layout, i32 1, ptr %length.slot, ptr null, ptr %data, i32 $NPY_WRITEABLE, ptr null)
  br label %made
made:
  %array = phi ptr [%as_is, %shaped], [%row, %flat]
  %failed = icmp eq ptr %array, null
  br i1 %failed, label %done, label %hand_over
hand_over:
  %flags = load i32, ptr %array[Array.flags]
  %owning = or i32 %flags, $NPY_OWNDATA
  store i32 %owning, ptr %array[Array.flags]
  %handler = load ptr, ptr @lw_process[Process.memory_handler]
  call void @Py_IncRef(ptr %handler)
  store ptr %handler, ptr %array[Array.memory_handler]
  store ptr %array, ptr %block[Block.object]
  br label %done
done:
  ret ptr %array
}

define internal ptr @new_view(ptr %type, ptr %layout, ptr %words, ptr %parent) noinline {
  %ndim = load i32, ptr %layout[ArrayShape.ndim]
  %data = load ptr, ptr %words[Words.data]
  %strides = call ptr @strides_in(ptr %layout, ptr %words)
  %flags = load i64, ptr %words[Words.flags]
  %writable_bit = and i64 %flags, $ArrayFlag.WRITABLE
  %writable = icmp ne i64 %writable_bit, 0
  %numpy_flags = select i1 %writable, i32 $NPY_WRITEABLE, i32 0
  %array = call ptr @new_array(ptr %type, ptr %layout, i32 %ndim, ptr %words[Words.sizes], ptr %strides, ptr %data, i32 %numpy_flags, ptr %parent)
  ret ptr %array
}

define internal ptr @new_array(ptr %type, ptr %layout, i32 %ndim, ptr %shape, ptr %strides, ptr %data, i32 %flags, ptr %parent) {
  %dtype = load ptr, ptr %layout[ArrayShape.dtype]
  call void @Py_IncRef(ptr %dtype)
  %new = call ptr @numpy_function(i64 $PyArray_NewFromDescr)
  %array = call ptr %new(ptr %type, ptr %dtype, i32 %ndim, ptr %shape, ptr %strides, ptr %data, i32 %flags, ptr %parent)
  ret ptr %array
}

define internal ptr @numpy_function(i64 %number) {
  %api = load ptr, ptr @lw_process[Process.numpy_api]
  %slot = getelementptr ptr, ptr %api, i64 %number
  %function = load ptr, ptr %slot
  ret ptr %function
}
