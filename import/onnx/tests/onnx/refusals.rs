//! Models that are unsupported, damaged, too large or that point elsewhere.

use phaze_net::{Feature, Format, random::seeded};
use phaze_onnx::proto::{Entry, Graph, Model, Node, Tensor};
use phaze_onnx::{Error, import};
use prost::Message;
use rand::Rng;

use crate::{files, import_bytes, random_network, random_values};

/// A small model's file, after `edit`. Its nodes are Gemm, Relu, Gemm, Relu, Gemm and Identity.
fn edited(edit: impl FnOnce(&mut Graph)) -> Vec<u8> {
    let mut model = Model::decode(&random_network(0, &[2, 3, 3, 2]).to_onnx()[..]).unwrap();
    edit(model.graph.as_mut().unwrap());
    model.encode_to_vec()
}

#[track_caller]
fn assert_refused<T>(result: Result<T, Error>, expected: &[&str]) {
    let message = result.map(drop).expect_err(expected[0]).to_string();
    assert!(expected.iter().all(|part| message.contains(part)), "{message:?} lacks one of {expected:?}");
}

#[test]
fn unsupported_nodes_are_listed_at_once() {
    let bytes = edited(|graph| {
        for (index, operator) in [(0, "Conv"), (1, "Gelu"), (3, "Tanh")] {
            graph.node[index].op_type = operator.into();
        }
    });
    assert_refused(
        import_bytes(&bytes),
        &["Conv (node \"sums0\")", "Gelu", "Tanh before the last layer", "build --scores FILE"],
    );
    let square = edited(|graph| (graph.node[1].op_type, graph.node[1].input) = ("Mul".into(), vec!["sums0".into(); 2]));
    assert_refused(import_bytes(&square), &["Mul node \"relu0\": it is not linear", "build --scores FILE"]);
}

#[test]
fn damaged_files_are_refused() {
    assert_refused(import_bytes(b""), &["the file is empty"]);
    assert_refused(import_bytes(&edited(|_| ())[..200]), &["cut short"]);
    let nan = edited(|graph| graph.initializer[1].raw_data = vec![0xff; 12].into());
    assert_refused(import_bytes(&nan), &["layer 0 is NaN"]);
}

#[test]
fn small_files_cannot_claim_much_memory() {
    assert_refused(import_bytes(&edited(|graph| graph.initializer[0].dims = vec![1 << 20; 2])), &["limit"]);
    let filled = edited(|graph| {
        let shape = Tensor {
            name: "shape".into(),
            dims: vec![2],
            data_type: 7,
            int64_data: vec![1 << 14; 2],
            ..Tensor::default()
        };
        graph.initializer[0] = shape;
        let (input, output) = (vec!["shape".into()], vec!["weights0".into()]);
        graph.node.insert(0, Node { op_type: "ConstantOfShape".into(), input, output, ..Node::default() });
    });
    assert_refused(import_bytes(&filled), &["exceeds the limit"]);
    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len(phaze_onnx::MAX_FILE_BYTES + 1).unwrap();
    assert_refused(import(&sparse), &["the limit is"]);
}

#[test]
#[cfg(unix)]
fn external_data_must_lie_in_the_model_s_folder() {
    let root = tempfile::tempdir().unwrap();
    let (folder, outside) = (root.path().join("model"), root.path().join("outside.bin"));
    std::fs::create_dir(&folder).unwrap();
    std::os::unix::fs::symlink(&outside, folder.join("link.bin")).unwrap();
    let pointing = |location: &str| {
        let bytes = edited(|graph| {
            let tensor = &mut graph.initializer[0];
            let data = std::mem::take(&mut tensor.raw_data);
            [&outside, &folder.join("inside.bin")].iter().for_each(|path| std::fs::write(path, &data).unwrap());
            (tensor.data_location, tensor.external_data) =
                (1, vec![Entry { key: "location".into(), value: location.into() }]);
        });
        std::fs::write(folder.join("model.onnx"), bytes).unwrap();
        import(folder.join("model.onnx"))
    };
    assert_eq!(pointing("inside.bin").unwrap().network, random_network(0, &[2, 3, 3, 2]));
    for location in ["../outside.bin", outside.to_str().unwrap(), "link.bin"] {
        assert_refused(pointing(location), &["outside the model's folder"]);
    }
    assert_refused(pointing("absent.bin"), &["keep that file beside the model"]);
}

#[test]
fn corrupted_models_never_panic() {
    let rounds = std::env::var("PHAZE_CORRUPTIONS").map_or(300, |count| count.parse().unwrap());
    for name in ["torch_script", "brevitas", "keras3", "sklearn_named", "sklearn_binary", "sklearn_linear"] {
        let (clean, mut rng, mut accepted) =
            (std::fs::read(files().join(format!("{name}.onnx"))).unwrap(), seeded(0), 0);
        for _ in 0..rounds {
            let mut bytes = clean.clone();
            for _ in 0..rng.random_range(1..4) {
                bytes[rng.random_range(0..clean.len())] = [0, 1, 0x7e, 0xff, rng.random()][rng.random_range(0..5)];
            }
            let Ok(imported) = import_bytes(&bytes) else { continue };
            let formats =
                imported.input_formats().unwrap_or(vec![Format::fixed(16, 3, true).unwrap(); imported.width()]);
            let features = formats.into_iter().map(|format| Feature { name: None, format }).collect();
            let quantised = imported.quantise(features, &random_values(0, 4 * imported.width()), None);
            accepted += usize::from(quantised.is_ok_and(|quantised| quantised.model.check().is_ok()));
        }
        assert!(0 < accepted && accepted < rounds, "{name}: {accepted} of {rounds} were accepted");
    }
}
