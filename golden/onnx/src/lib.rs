//! ONNX import and quantisation of dense networks.
