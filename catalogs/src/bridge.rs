//! Moves arrays between our Arrow and the older ones inside `orc-rust` and `iceberg`, copying nothing.
//!
//! Every release lays out `FFI_ArrowArray` and `FFI_ArrowSchema` as Arrow's C data interface prescribes.
#![expect(unsafe_code, reason = "the C data interface is the only thing that two Arrow releases share")]

use std::mem::transmute;

use arrow::array::{Array, ArrayRef, make_array};
use arrow::ffi::{FFI_ArrowArray, FFI_ArrowSchema};

use crate::{Error, Result};

macro_rules! import {
    ($ffi:path, $array:expr) => {{
        use $ffi as old;
        let (array, schema) = old::to_ffi(&$array.to_data()).map_err(|error| Error::Invalid(error.to_string()))?;
        // SAFETY: the layouts are equal, and the pair was just exported from a valid array.
        let data = unsafe {
            let schema = transmute::<old::FFI_ArrowSchema, FFI_ArrowSchema>(schema);
            arrow::ffi::from_ffi(transmute::<old::FFI_ArrowArray, FFI_ArrowArray>(array), &schema)
        }?;
        Ok(make_array(data))
    }};
}

pub fn from_orc(array: &dyn arrow59::array::Array) -> Result<ArrayRef> {
    import!(arrow59::ffi, array)
}

pub fn from_iceberg(array: &dyn arrow_array58::Array) -> Result<ArrayRef> {
    import!(arrow_array58::ffi, array)
}

pub fn to_iceberg(array: &dyn Array) -> Result<arrow_array58::ArrayRef> {
    use arrow_array58::ffi as old;
    let (array, schema) = arrow::ffi::to_ffi(&array.to_data())?;
    // SAFETY: as in `import`.
    let data = unsafe {
        let schema = transmute::<FFI_ArrowSchema, old::FFI_ArrowSchema>(schema);
        old::from_ffi(transmute::<FFI_ArrowArray, old::FFI_ArrowArray>(array), &schema)
    };
    Ok(arrow_array58::make_array(data.map_err(|error| Error::Invalid(error.to_string()))?))
}
