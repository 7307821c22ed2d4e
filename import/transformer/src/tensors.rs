//! Safetensors files. Tensors are converted one at a time, so a model is in memory only once.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use half::{bf16, f16};
use ndarray::{Array, ArrayViewD, Dimension, IntoDimension};
use safetensors::tensor::{Dtype, Metadata, TensorInfo, View};
use serde::Deserialize;

use crate::{Error, Result, at, fail, require};

pub const SINGLE: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";
const DAMAGED: &str = "it is cut short, damaged or a Git LFS pointer; download it again";
/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, PathBuf>,
}

struct Entry {
    file: PathBuf,
    /// Where the file's data begin.
    start: u64,
    info: TensorInfo,
}

/// The tensors of a folder, by their names without the base model's prefix.
pub struct Tensors {
    folder: PathBuf,
    entries: BTreeMap<String, Entry>,
}

impl Tensors {
    pub fn open(folder: &Path) -> Result<Self> {
        let index = folder.join(INDEX);
        let names = if folder.join(SINGLE).exists() {
            BTreeSet::from([SINGLE.into()])
        } else if index.exists() {
            let text = std::fs::read(&index).map_err(at(&index))?;
            serde_json::from_slice::<Index>(&text).map_err(at(&index))?.weight_map.into_values().collect()
        } else {
            fail!("{}: it has no {SINGLE}; save the model again with save_pretrained", folder.display());
        };
        let mut entries = BTreeMap::new();
        for name in names {
            if name.file_name() != Some(name.as_os_str()) {
                fail!("{}: it names {name:?}; expected a file in the same folder", index.display());
            }
            let file = folder.join(name);
            let (start, metadata) = header(&file).map_err(at(&file))?;
            for (name, info) in metadata.tensors() {
                let name = ["transformer.", "model."].iter().find_map(|base| name.strip_prefix(base)).unwrap_or(&name);
                entries.insert(name.into(), Entry { file: file.clone(), start, info: info.clone() });
            }
        }
        Ok(Self { folder: folder.into(), entries })
    }

    pub fn read<S: IntoDimension>(&self, name: &str, shape: S) -> Result<Array<f32, S::Dim>> {
        let Some(entry) = self.entries.get(name) else {
            fail!("{}: it has no tensor {name}, which config.json calls for", self.folder.display());
        };
        let shape = shape.into_dimension();
        let values = entry.values(shape.slice()).map_err(|cause| format!("tensor {name}: {cause}"));
        Ok(Array::from_shape_vec(shape, values.map_err(at(&entry.file))?).expect("the shape was checked"))
    }
}

fn header(path: &Path) -> Result<(u64, Metadata)> {
    let (mut file, mut length) = (File::open(path)?, [0; 8]);
    file.read_exact(&mut length).map_err(|error| Error(format!("{DAMAGED} ({error})")))?;
    let (length, mut text) = (u64::from_le_bytes(length), Vec::new());
    if length > MAX_HEADER_BYTES {
        fail!("{DAMAGED}");
    }
    (&mut file).take(length).read_to_end(&mut text)?;
    let metadata: Metadata = serde_json::from_slice(&text).map_err(|error| Error(format!("{DAMAGED} ({error})")))?;
    if file.metadata()?.len().checked_sub(8 + length) != Some(metadata.data_len() as u64) {
        fail!("{DAMAGED}");
    }
    Ok((8 + length, metadata))
}

impl Entry {
    fn values(&self, shape: &[usize]) -> Result<Vec<f32>> {
        if self.info.shape != shape {
            fail!("its shape is {:?}; config.json calls for {shape:?}", self.info.shape);
        }
        let (begin, end) = self.info.data_offsets;
        let (mut file, mut bytes) = (File::open(&self.file)?, vec![0; end - begin]);
        file.seek(SeekFrom::Start(self.start + begin as u64))?;
        file.read_exact(&mut bytes)?;
        let values: Vec<f32> = match self.info.dtype {
            Dtype::F64 => bytes.as_chunks().0.iter().map(|&word| f64::from_le_bytes(word) as f32).collect(),
            Dtype::F32 => bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect(),
            Dtype::F16 => bytes.as_chunks().0.iter().map(|&word| f16::from_le_bytes(word).into()).collect(),
            Dtype::BF16 => bytes.as_chunks().0.iter().map(|&word| bf16::from_le_bytes(word).into()).collect(),
            other => fail!("its type is {other}; expected F64, F32, F16 or BF16"),
        };
        require!(values.iter().all(|value| value.is_finite()), "a value is NaN or infinite");
        Ok(values)
    }
}

/// Arrays that are stored as one tensor, side by side along their last axis.
pub struct Joined<'a> {
    parts: Vec<ArrayViewD<'a, f32>>,
    shape: Vec<usize>,
}

impl<'a> Joined<'a> {
    /// There is at least one part, and all have the same shape.
    pub fn new(parts: Vec<ArrayViewD<'a, f32>>) -> Self {
        let mut shape = parts[0].shape().to_vec();
        shape[parts[0].ndim() - 1] *= parts.len();
        Self { parts, shape }
    }
}

impl View for Joined<'_> {
    fn dtype(&self) -> Dtype {
        Dtype::F32
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        let mut bytes = Vec::with_capacity(self.data_len());
        let mut parts: Vec<_> = self.parts.iter().map(|part| part.rows().into_iter()).collect();
        while bytes.len() < self.data_len() {
            for row in parts.iter_mut().filter_map(Iterator::next) {
                row.iter().for_each(|value| bytes.extend_from_slice(&value.to_le_bytes()));
            }
        }
        bytes.into()
    }

    fn data_len(&self) -> usize {
        size_of::<f32>() * self.shape.iter().product::<usize>()
    }
}

pub fn write(folder: &Path, tensors: Vec<(String, Joined)>) -> Result<()> {
    let (path, format) = (folder.join(SINGLE), [("format".into(), "pt".into())].into());
    safetensors::serialize_to_file(tensors, Some(format), &path).map_err(at(&path))
}
