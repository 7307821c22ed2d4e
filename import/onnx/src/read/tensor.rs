//! Constants as the file stores them.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path};

use ndarray::ArrayD;
use phaze_net::Range;

use crate::proto::Tensor;
use crate::{Error, MAX_FILE_BYTES, MAX_WEIGHTS, Result, fail, float};

const EXTERNAL: i32 = 1;

/// ONNX's code for the type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element(pub i64);

impl Element {
    pub const FLOAT: Self = Self(1);
    pub const UINT8: Self = Self(2);
    pub const INT64: Self = Self(7);
    pub const STRING: Self = Self(8);
    pub const BOOL: Self = Self(9);

    /// The values of an integer type.
    pub fn range(self) -> Option<Range> {
        let (bits, signed) = match self.0 {
            2 | 3 => (8, self.0 == 3),
            4 | 5 => (16, self.0 == 5),
            6 | 12 => (32, self.0 == 6),
            7 | 13 => (63, self.0 == 7),
            9 => (1, false),
            21 | 22 => (4, self.0 == 22),
            _ => return None,
        };
        Some(Range::of_bits(bits, signed))
    }

    pub fn is_whole(self) -> bool {
        self.range().is_some()
    }

    pub fn is_float(self) -> bool {
        matches!(self.0, 1 | 10 | 11 | 16)
    }
}

/// The number of elements that `tensor` claims.
pub fn count(tensor: &Tensor) -> usize {
    tensor.dims.iter().fold(1usize, |count, &length| count.saturating_mul(length as usize))
}

/// Decodes a constant of the model at `model`. A list of texts gives their positions.
pub fn load(tensor: &Tensor, model: &Path) -> Result<float::Tensor> {
    decode(tensor, model).map_err(|error| Error(format!("tensor {:?}: {error}", tensor.name)))
}

fn decode(tensor: &Tensor, model: &Path) -> Result<float::Tensor> {
    let count = count(tensor);
    if count > MAX_WEIGHTS || tensor.dims.len() > 8 {
        fail!("its shape exceeds the limit of 8 axes and {MAX_WEIGHTS} numbers");
    }
    let bytes = |length: usize| -> Result<prost::bytes::Bytes> {
        Ok(if tensor.data_location == EXTERNAL {
            external(tensor, model, length)?.into()
        } else {
            tensor.raw_data.clone()
        })
    };
    macro_rules! raw {
        ($type:ty) => {
            raw!($type, |value| value as f64)
        };
        ($type:ty, $widen:expr) => {{
            let bytes = bytes(count * size_of::<$type>())?;
            bytes.as_chunks().0.iter().map(|&bytes| <$type>::from_le_bytes(bytes)).map($widen).collect()
        }};
    }
    let mut values: Vec<f64> = match tensor.data_type {
        1 => raw!(f32),
        2 | 9 => raw!(u8),
        3 => raw!(i8),
        4 => raw!(u16),
        5 => raw!(i16),
        6 => raw!(i32),
        7 => raw!(i64),
        8 => (0..tensor.string_data.len()).map(|position| position as f64).collect(),
        10 => raw!(half::f16, f64::from),
        11 => raw!(f64, f64::from),
        12 => raw!(u32),
        13 => raw!(u64),
        16 => raw!(half::bf16, f64::from),
        21 | 22 => {
            let bytes = bytes(count.div_ceil(2))?.into_iter().chain(tensor.int32_data.iter().map(|&byte| byte as u8));
            let value =
                |high: u8| if tensor.data_type == 22 { f64::from(high as i8 >> 4) } else { f64::from(high >> 4) };
            bytes.flat_map(|byte| [byte << 4, byte]).take(count).map(value).collect()
        }
        other => fail!("its element type {other} is not supported; export the model in float32"),
    };
    values.extend(tensor.float_data.iter().map(|&value| f64::from(value)));
    values.extend(&tensor.double_data);
    values.extend(tensor.int64_data.iter().map(|&value| value as f64));
    values.extend(tensor.uint64_data.iter().map(|&value| value as f64));
    // Four-bit integers lie there in pairs.
    values.extend(tensor.int32_data.iter().filter(|_| tensor.data_type < 21).map(|&value| match tensor.data_type {
        10 => half::f16::from_bits(value as u16).into(),
        16 => half::bf16::from_bits(value as u16).into(),
        _ => f64::from(value),
    }));
    if values.len() != count {
        fail!("it holds {} numbers, but its shape is {:?}; export the model again", values.len(), tensor.dims);
    }
    let shape: Vec<usize> = tensor.dims.iter().map(|&length| length as usize).collect();
    Ok(ArrayD::from_shape_vec(shape, values)?.into())
}

/// The `length` bytes that `tensor` keeps in another file, which must lie in the model's folder.
fn external(tensor: &Tensor, model: &Path, length: usize) -> Result<Vec<u8>> {
    let entry = |key| tensor.external_data.iter().find(|entry| entry.key == key).map(|entry| entry.value.as_str());
    let location = Path::new(entry("location").unwrap_or_default());
    let outside =
        || Error(format!("its data in {location:?} lie outside the model's folder; put a copy beside the model"));
    if !location.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(outside());
    }
    let folder = std::path::absolute(model)?.with_file_name("").canonicalize()?;
    let missing =
        |error| Error(format!("its data in {location:?} cannot be read ({error}); keep that file beside the model"));
    let path = folder.join(location).canonicalize().map_err(missing)?;
    if !path.starts_with(&folder) || !path.is_file() {
        return Err(outside());
    }
    let Ok(offset) = entry("offset").unwrap_or("0").parse::<u32>() else {
        fail!("its offset in {location:?} is no number below the limit of {MAX_FILE_BYTES} bytes");
    };
    let mut file = File::open(path).map_err(missing)?;
    file.seek(SeekFrom::Start(offset.into()))?;
    let mut bytes = Vec::new();
    file.take(length as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
