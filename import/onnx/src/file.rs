//! Model files.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use prost::Message;

use crate::{Error, MAX_FILE_BYTES, OTHER_MODELS, Result, fail, proto};

/// The file and the output that `MODEL` or `MODEL:OUTPUT` names. Either may hold colons of its own.
pub fn split_output(model: &Path) -> (&Path, Option<&str>) {
    let text = model.to_str().filter(|_| !model.exists()).unwrap_or_default();
    let mut splits = text.rmatch_indices(':').map(|(at, _)| (Path::new(&text[..at]), Some(&text[at + 1..])));
    splits.find(|(file, _)| file.is_file()).unwrap_or((model, None))
}

pub fn decode(path: &Path) -> Result<proto::Model> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        fail!("it is a folder or a pipe; expected an ONNX file");
    }
    if metadata.len() > MAX_FILE_BYTES {
        fail!("it has {} bytes; the limit is {MAX_FILE_BYTES}. {OTHER_MODELS}", metadata.len());
    }
    let bytes = prost::bytes::Bytes::from(std::fs::read(path)?);
    let cause = match &bytes[..] {
        [] => "the file is empty",
        [b'P', b'K', ..] | [0x80, 2..=5, ..] | [0x89, b'H', b'D', b'F', ..] => "it is a training framework's own file",
        _ => "it is cut short, damaged or of another format",
    };
    let model = proto::Model::decode(bytes).ok().filter(|model| model.graph.is_some());
    model.ok_or_else(|| Error(format!("{cause}; expected ONNX. Export it with torch.onnx, tf2onnx or skl2onnx")))
}

/// The file at `path`, which holds `model`, and then each file of its external data.
pub fn files(model: &proto::Model, path: &Path) -> Vec<PathBuf> {
    let entries = model.graph.iter().flat_map(|graph| &graph.initializer).flat_map(|tensor| &tensor.external_data);
    let external = entries.filter(|entry| entry.key == "location").map(|entry| path.with_file_name(&entry.value));
    [path.to_owned()].into_iter().chain(external.unique().filter(|file| file.is_file())).collect()
}
