//! Models that are unsupported, damaged, too large or that point elsewhere.

use phaze_net::{Feature, Format, random::seeded};
use phaze_onnx::proto::{Entry, Graph, Model, Node, Tensor};
use phaze_onnx::{Error, import};
use prost::Message;
use rand::Rng;

use crate::text::read;
use crate::{files, import_bytes, random_network, random_values};

/// A small model's file, after `edit`. Its nodes are Gemm, Relu, Gemm, Relu, Gemm and Identity.
fn edited(edit: impl FnOnce(&mut Graph)) -> Vec<u8> {
    let mut model = Model::decode(&random_network(0, &[2, 3, 3, 2]).to_onnx()[..]).unwrap();
    edit(model.graph.as_mut().unwrap());
    model.encode_to_vec()
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T, Error>, expected: &[&str]) {
    let message = result.map(drop).expect_err(expected[0]).to_string();
    assert!(expected.iter().all(|part| message.contains(part)), "{message:?} lacks one of {expected:?}");
}

#[test]
fn unsupported_nodes_are_listed_at_once() {
    let found = read(4, "a = TopK x; b = Relu a slope=2; c = TopK b; y = Loop c");
    assert_refused(
        found,
        &["TopK (2 nodes, from \"a\")", "Relu with the attribute \"slope\"", "Loop", "build --scores FILE"],
    );
}

#[test]
fn unsupported_settings_are_named() {
    assert_refused(read(4, "y = ArgMax x axis=1 select_last_index=1"), &["ArgMax node \"y\"", "`select_last_index`"]);
    assert_refused(read(4, "y = Pad x #0,1,0,1 mode=mirror"), &["Pad", "`mode` \"mirror\""]);
    assert_refused(read(4, "y = Gather x x axis=1"), &["Gather", "depend on the event"]);
    assert_refused(read(4, "y = Softmax x axis=0"), &["Softmax", "along axis 0"]);
}

#[test]
fn large_graphs_are_refused_from_their_shapes() {
    let tree = "nodes_treeids=0,0,0 nodes_nodeids=0,1,2 nodes_featureids=0,0,0 nodes_values=0,0,0 nodes_truenodeids=1,0,0 \
        nodes_modes=BRANCH_LT,LEAF,LEAF target_treeids=0,0 target_nodeids=1,2 target_weights=1,1 n_targets=4000000000";
    let bodies = [
        "y = Expand x #100000,100000,4".into(),
        "y = Tile x #1,4000000000".into(),
        "y = Pad x #0,0,0,4000000000".into(),
        "a = Tile x #1,100000; b = Transpose a; y = Mul a b".into(),
        "a = Tile x #1,100000; b = Transpose a; y = MatMul b a".into(),
        "a = Reshape x #1,1,2,2; y = Conv a 1x1x2x2 pads=900000,900000,900000,900000".into(),
        "a = Reshape x #1,1,2,2; y = MaxPool a kernel_shape=900000,900000 pads=900000,900000,900000,900000".into(),
        "a = Range #0 #1e12 #1; y = Add x a".into(),
        "a = Tile 2x2 #1,100000; b = Transpose a; c = MatMul b a; y = Add x c".into(),
        format!("y = TreeEnsembleRegressor x {tree} nodes_falsenodeids=2,0,0 target_ids=0,3999999999"),
    ];
    for body in bodies {
        assert_refused(read(4, &body), &["limit"]);
    }
    let circle = format!("y = TreeEnsembleRegressor x {tree} nodes_falsenodeids=0,0,0 target_ids=0,0");
    assert!(read(4, &circle).is_err());
}

#[test]
fn damaged_files_are_refused() {
    assert_refused(import_bytes(b""), &["the file is empty"]);
    assert_refused(import_bytes(&edited(|_| ())[..200]), &["cut short"]);
    let nan = edited(|graph| graph.initializer[1].raw_data = vec![0xff; 12].into());
    assert_refused(import_bytes(&nan), &["is NaN or infinite"]);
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
    assert_eq!(pointing("inside.bin").unwrap().network().unwrap(), &random_network(0, &[2, 3, 3, 2]));
    for location in ["../outside.bin", outside.to_str().unwrap(), "link.bin"] {
        assert_refused(pointing(location), &["outside the model's folder"]);
    }
    assert_refused(pointing("absent.bin"), &["keep that file beside the model"]);
}

#[test]
fn corrupted_models_never_panic() {
    let rounds = std::env::var("PHAZE_CORRUPTIONS").map_or(300, |count| count.parse().unwrap());
    let dense =
        ["torch_script", "brevitas", "keras3", "sklearn_named", "sklearn_binary", "sklearn_linear"].map(String::from);
    let others = ["script_deepset", "script_autoencoder", "dynamo_transformer", "runtime_qdq", "xgboost_classes"];
    let others = others.map(|name| (format!("architectures/{name}"), rounds / 10));
    for (name, rounds) in dense.map(|name| (name, rounds)).into_iter().chain(others) {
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
        assert!(
            accepted < rounds && (accepted > 0 || name.contains('/')),
            "{name}: {accepted} of {rounds} were accepted"
        );
    }
}
