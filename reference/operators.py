"""Small graphs that cover the importer's operators and their attributes, in ONNX's text format.

Each maps `x`, of shape [N, 24], to `y`. `W_3_4` is a constant of that shape, `P_3` a positive one, `I_2_m1` the
integers 2 and -1, `S_2` the integer 2 alone, and `F_m0p5` the float -0.5. A graph that ends in `t` gets a last layer
that mixes all values of `t` into three.
"""

import itertools

IMAGE = "i = Reshape(x, I_m1_2_4_3)"
LINE = "i = Reshape(x, I_m1_4_6)"
TOKENS = "i = Reshape(x, I_m1_6_4)"
HIDDEN = "h = Gemm(x, W_24_8, W_8)"
POSITIVE = "a = Mul(x, F_2) p = Exp(a)"
PADDING = f"{TOKENS} f = Slice(i, I_0, I_1, I_2) m = Less(f, F_m0p5)"
SCORES = f"""{PADDING} q = MatMul(i, W_4_4) u = Transpose<perm=[0, 2, 1]>(i) s = MatMul(q, u)
    k = Transpose<perm=[0, 2, 1]>(m)"""
ATTEND = "w = Softmax(v) t = MatMul(w, i)"

ACTIVATIONS = """Abs Asinh Atan Ceil Celu<alpha=0.7> Cos Cosh Elu<alpha=1.5> Erf Exp Floor Gelu Gelu<approximate="tanh">
    HardSigmoid<alpha=0.3,beta=0.4> HardSwish LeakyRelu Mish Round Selu Shrink<bias=0.2,lambd=0.4> Sigmoid Sign Sin Sinh
    Softplus Softsign Tanh ThresholdedRelu<alpha=0.3> Softmax LogSoftmax LpNormalization<p=1> LpNormalization"""
REDUCTIONS = "L1 L2 LogSumExp Max Mean Min Prod Sum SumSquare"
WINDOWS = [
    "pads=[1,0,2,1]",
    "strides=[2,1],dilations=[1,2],pads=[0,1,1,1]",
    'auto_pad="SAME_UPPER",strides=[3,2]',
    'auto_pad="SAME_LOWER"',
    'auto_pad="VALID",strides=[2,2]',
]
POOLS = [
    "kernel_shape=[3,2],pads=[1,0,2,1]",
    "kernel_shape=[2,2],strides=[2,2],ceil_mode=1,pads=[1,1,1,1]",
    "kernel_shape=[3,2],strides=[2,2],ceil_mode=1",
    "kernel_shape=[2,2],dilations=[2,1],pads=[1,0,1,0]",
    'kernel_shape=[3,2],auto_pad="SAME_UPPER",strides=[2,2]',
    'kernel_shape=[2,2],auto_pad="SAME_LOWER"',
]
RESIZES = [
    'mode="nearest"',
    'mode="nearest",nearest_mode="floor",coordinate_transformation_mode="asymmetric"',
    'mode="linear"',
    'mode="linear",coordinate_transformation_mode="align_corners"',
]
TREE = """nodes_treeids=[0,0,0,0,0,1,1,1], nodes_nodeids=[0,1,2,3,4,0,1,2], nodes_featureids=[0,1,0,0,0,2,0,0],
    nodes_truenodeids=[1,3,0,0,0,1,0,0], nodes_falsenodeids=[2,4,0,0,0,2,0,0],
    nodes_values=[0.0,1.0,0.0,0.0,0.0,-1.0,0.0,0.0], target_treeids=[0,0,0,1,1,1], target_nodeids=[2,3,4,1,2,2],
    target_ids=[0,1,2,0,1,2], target_weights=[0.5,-1.0,2.0,0.25,-0.75,1.5], n_targets=3"""

# These fold into a dense chain.
DENSE = {
    ("scaling", 17): """
        a = Sub(x, W_24) b = Div(a, P_24) c = Gemm<alpha=0.5, beta=2.0, transB=1>(b, W_6_24, W_6) d = Mul(W_6, c)
        e = BatchNormalization(d, W_6, P_6, W_6, P_6) f = Relu(e) g = BatchNormalization(f, P_6, W_6, W_6, P_6)
        h = Sub(W_6, g) i = Neg(h) j = MatMul(i, W_6_3) y = LogSoftmax(j)""",
    ("residual", 17): """
        a = MatMul(x, W_24_24) b = Relu(a) c = Gemm(b, W_24_24, W_24) d = Add(c, x) e = MatMul(d, W_24_6) f = Relu(e)
        g = MatMul(f, W_6_24) t = Sum(d, g, b)""",
    ("branches", 17): "a, b = Split<axis=1>(x) c = Relu(a) d = Abs(b) e = Concat<axis=-1>(d, c) t = Mean(e, x)",
    ("piecewise", 17): f"""{HIDDEN}
        b = LeakyRelu<alpha=0.2>(h) c = MatMul(b, W_8_8) d = PRelu(c, W_8) e = Clip(d, F_0, F_1) f = Gemm(e, W_8_6, W_6)
        g = Max(W_6, f) k = MatMul(g, W_6_6) t = Min(k, P_6)""",
    ("plumbing", 18): """
        s = Shape<end=1>(x) u = Concat<axis=0>(s, I_4_m1) a = Reshape(x, u) b = Transpose<perm=[0, 2, 1]>(a)
        c = Flatten(b) d = Slice(c, I_m1, I_m99, I_m1, I_m1) e = Gather<axis=1>(d, I_5_0_m2_1_1_3) f = Unsqueeze(e, I_m1)
        g = MatMul(W_6_6, f) h = Squeeze(g, I_m1) i = Dropout(h) r = Sqrt(P_6) q = Reciprocal(r) j = Mul(i, q) t = Relu(j)""",
    ("old_opset", 9): """
        a = Unsqueeze<axes=[1]>(x) b = MatMul(a, W_24_6) c = Clip<min=0.0, max=6.0>(b) d = Squeeze<axes=[1]>(c)
        e = MatMul(d, W_6_6) f = Slice<starts=[1], ends=[5], axes=[1]>(e) y = Softmax(f)""",
    ("qcdq", 13): """
        z = Constant<value=int8{3}>() l = Constant<value=int8{-8}>() u = Constant<value=int8{7}>()
        a = QuantizeLinear(x, F_0p3, z) b = Clip(a, l, u) t = DequantizeLinear(b, F_0p3, z)""",
}

GRAPHS = {
    ("log", 17): f"{POSITIVE} t = Log(p)",
    ("log_of_padding", 17): "a = Relu(x) b = Add(a, F_1em8) t = Log(b)",
    ("log_of_clipped", 17): "a = Clip(x, F_1em6) t = Log(a)",
    ("root", 17): "a = Abs(x) t = Sqrt(a)",
    ("mass", 17): """a, b, c = Split<axis=1>(x) d = Sub(a, b) e = Cosh(d) f = Cos(c) g = Sub(e, f) h = Sqrt(g)
        k = Add(h, F_0p01) t = Log(k)""",
    ("angle", 17): "a, b = Split<axis=1>(x) c = Div(a, b) t = Atan(c)",
    ("inverse_functions", 17): """a = Tanh(x) b = Mul(a, F_0p9) c = Asin(b) d = Acos(b) e = Atanh(b) f = Tan(b)
        g = Add(b, F_2) h = Acosh(g) t = Concat<axis=1>(c, d, e, f, h)""",
    ("ratio", 17): "a, b = Split<axis=1>(x) c = Sign(b) d = Add(b, c) t = Div(a, d)",
    ("reciprocal", 17): "a = Abs(x) b = Add(a, F_0p05) t = Reciprocal(b)",
    ("power_of_two", 17): "t = Pow(F_2, x)",
    (
        "remainder",
        17,
    ): "a = Mul(x, F_5) b = Cast<to=7>(a) c = Mod(b, S_3) d = Div(b, S_3) e = Sub(c, d) t = Cast<to=1>(e)",
    ("wrapped_angle", 17): "a = Mul(x, F_4) t = Mod<fmod=1>(a, F_3p1416)",
    ("logic", 17): """a, b = Split<axis=1>(x) c = Greater(a, b) d = LessOrEqual(a, F_0p3) e = Xor(c, d) f = Or(c, d)
        g = And(e, f) h = Not(g) k = Max(a, b, F_m1) l = Min(a, b) t = Where(h, k, l)""",
    ("swish", 17): f"{HIDDEN} s = Sigmoid(h) t = Mul(h, s)",
    ("spelled_gelu", 11): f"{HIDDEN} a = Div(h, F_1p41421) b = Erf(a) c = Add(b, F_1) d = Mul(h, c) t = Mul(d, F_0p5)",
    ("spelled_sigmoid", 11): f"{HIDDEN} a = Mul(h, F_m3) b = Exp(a) c = Add(b, F_1) t = Reciprocal(c)",
    ("spelled_layer_norm", 11): f"""{HIDDEN} m = ReduceMean<axes=[-1]>(h) d = Sub(h, m) s = Pow(d, F_2)
        v = ReduceMean<axes=[-1]>(s) e = Add(v, F_1em5) r = Sqrt(e) n = Div(d, r) g = Mul(n, W_8) t = Add(g, h)""",
    ("layer_norm", 17): f"{IMAGE} t = LayerNormalization<axis=2>(i, W_4_3, W_4_3)",
    ("instance_norm", 17): f"{IMAGE} t = InstanceNormalization(i, W_2, P_2)",
    ("group_norm", 21): f"{LINE} t = GroupNormalization<num_groups=2>(i, W_4, P_4)",
    ("rms_norm", 23): f"{TOKENS} t = RMSNormalization(i, W_4)",
    ("conv_line", 17): f"{LINE} t = Conv<group=2, pads=[2,0], dilations=[2]>(i, W_6_2_2, W_6)",
    ("conv_volume", 17): "i = Reshape(x, I_m1_2_2_3_2) t = Conv<pads=[1,0,1,0,1,0]>(i, W_3_2_2_2_2)",
    ("conv_stack", 17): f"""{IMAGE} a = Conv<pads=[1,1,1,1]>(i, W_4_2_3_3) b = BatchNormalization(a, W_4, W_4, W_4, P_4)
        c = LeakyRelu(b) d = Conv<group=4, pads=[1,1,1,1]>(c, W_4_1_3_3, W_4) e = Add(d, c) f = GlobalAveragePool(e)
        g = Sigmoid(f) h = Mul(e, g) t = GlobalMaxPool(h)""",
    ("conv_transpose", 17): f"""{IMAGE}
        t = ConvTranspose<strides=[2,3], pads=[1,0,0,2], output_padding=[1,0], dilations=[1,2], group=2>(i, W_2_2_3_2, W_4)""",
    ("conv_transpose_same", 17): f'{IMAGE} t = ConvTranspose<strides=[2,2], auto_pad="SAME_UPPER">(i, W_2_3_3_3)',
    (
        "upsample",
        9,
    ): f'{IMAGE} s = Constant<value=float[4]{{1,1,2,2}}>() a = Upsample<mode="nearest">(i, s) t = Tanh(a)',
    ("masked_mean", 17): f"""{PADDING} n = Not(m) k = Cast<to=1>(n) a = MatMul(i, W_4_5) b = Mul(a, k)
        c = ReduceSum(b, I_1) d = ReduceSum(k, I_1) e = Add(d, F_1em8) t = Div(c, e)""",
    ("masked_maximum", 17): f"{PADDING} a = MatMul(i, W_4_5) b = Where(m, F_minf, a) t = ReduceMax<axes=[1]>(b)",
    ("mask_by_infinity", 17): f"{SCORES} v = Where(k, F_minf, s) {ATTEND}",
    ("mask_by_least_float", 17): f"{SCORES} c = Cast<to=1>(k) d = Mul(c, F_m3p4e38) v = Add(s, d) {ATTEND}",
    ("mask_by_billion", 17): f"""{SCORES} n = Not(k) c = Cast<to=1>(n) e = Sub(F_1, c) d = Mul(e, F_m1e9)
        g = Div(s, F_1p7) v = Add(g, d) {ATTEND}""",
    ("mask_then_scale", 17): f"{SCORES} c = Where(k, F_m1e9, s) v = Div(c, F_1p7) {ATTEND}",
    ("causal_mask", 17): f"""{SCORES} o = Expand(F_minf, I_6_6) c = Trilu(o, S_1) v = Add(s, c) g = Softmax(v)
        n = IsNaN(g) w = Where(n, F_0, g) t = MatMul(w, i)""",
    ("attention", 23): f"""{TOKENS} q = MatMul(i, W_4_8)
        t = Attention<q_num_heads=4, kv_num_heads=2, is_causal=1, softcap=3.0>(q, i, i)""",
    ("einsum", 17): f"""{TOKENS} q = Einsum<equation="abc,cde->abde">(i, W_4_2_3)
        s = Einsum<equation="aecd,abcd->acbe">(q, q) w = Softmax(s) t = Einsum<equation="...ij,...kl">(w, W_1_2_1_2)""",
    ("pairs", 17): f"""{TOKENS} a = Unsqueeze(i, I_1) b = Unsqueeze(i, I_2) d = Sub(a, b) e = MatMul(d, W_4_3)
        f = Relu(e) g = ReduceSum<keepdims=0>(f, I_2) h = Transpose<perm=[0,2,1]>(g) t = MatMul(W_2_3, h)""",
    ("embedding", 17): """a = Clip(x, F_m2, F_2) b = Cast<to=7>(a) c = Gather(W_5_3, b)
        v = Constant<value=float[2]{-1,2}>() d = OneHot(b, S_3, v) t = Add(c, d)""",
    ("hidden_arg_max", 17): f"{TOKENS} a = ArgMin<axis=1>(i) t = Gather(W_6, a)",
    ("running_sum", 17): f"{TOKENS} a = CumSum<exclusive=1, reverse=1>(i, S_1) b = Tile(a, I_1_2_1) t = Tanh(b)",
    ("scatter", 17): """a = Transpose(x) b = Slice(a, I_0, I_2) c = Tanh(b) d = Reshape(I_5_m1, I_2_1)
        e = ScatterND(a, d, c) f = GatherND(e, d) g = Concat<axis=0>(e, f) t = Transpose(g)""",
    ("branch", 17): """s = Shape<start=1>(x) c = Equal(s, I_24) t = If(c) <
        then_branch = yes () => (float[N, 24] a) { a = Tanh(x) }, else_branch = no () => (float[N, 24] b) { b = Exp(x) }>""",
    ("lstm", 17): f"""{TOKENS} s = Transpose<perm=[1,0,2]>(i)
        a, b, c = LSTM<hidden_size=3, direction="bidirectional">(s, W_2_12_4, W_2_12_3, W_2_24)
        d = ReduceMean<axes=[0], keepdims=0>(a) e = Sum(b, c, d) t = Transpose<perm=[1,0,2]>(e)""",
    ("rnn", 17): f"""{TOKENS} s = Transpose<perm=[1,0,2]>(i)
        a, b = RNN<hidden_size=3, activations=["Relu"]>(s, W_1_3_4, W_1_3_3) t = Transpose<perm=[1,0,2]>(b)""",
    ("quantised_conv", 13): f"""{IMAGE} z = Constant<value=int8{{0}}>() a = QuantizeLinear(i, F_0p03, z)
        b = DequantizeLinear(a, F_0p03, z) u = QuantizeLinear(W_3_2_2_2, F_0p02, z) w = DequantizeLinear(u, F_0p02, z)
        c = Conv(b, w, W_3) d = QuantizeLinear(c, F_0p07) e = DequantizeLinear(d, F_0p07)
        t = MaxPool<kernel_shape=[2,2]>(e)""",
    ("sklearn_steps", 17): """a = Round(x) b = M.Imputer<replaced_value_float=1.0, imputed_value_floats=[0.3]>(a)
        c = M.Binarizer<threshold=0.2>(x) d = M.Normalizer<norm="L2">(x) e = M.Normalizer<norm="MAX">(x)
        f = M.OneHotEncoder<cats_int64s=[-1, 2]>(a) g = Flatten(f) t = Concat<axis=1>(b, c, d, e, g)""",
    ("label_encoder", 17): """a = Cast<to=7>(x)
        t = M.LabelEncoder<keys_int64s=[1, -1, 0], values_floats=[0.5, 2.0, -3.0], default_float=7.0>(a)""",
    ("own_cut", 17): "a = MatMul(x, W_24_1) s = Sigmoid(a) c = Greater(s, F_0p7) y = Cast<to=1>(c)",
    ("autoencoder", 17): f"""{HIDDEN} a = Selu(h) b = MatMul(a, W_8_24) d = Sub(b, x) s = Mul(d, d)
        m = ReduceMean<axes=[1]>(s) y = Sqrt(m)""",
    ("spelled_softmax", 17): f"{HIDDEN} e = Exp(h) s = ReduceSum(e, I_1) y = Div(e, s)",
    ("one_probability", 17): f"{HIDDEN} s = Softmax(h) y = Gather<axis=1>(s, I_2)",
    ("mean_of_softmaxes", 17): f"{HIDDEN} a, b = Split<axis=1>(h) c = Softmax(a) d = Softmax(b) y = Mean(c, d)",
    ("clipped_sigmoids", 17): f"{HIDDEN} a = Tanh(h) s = Sigmoid(a) c = Clip(s, F_1em7, F_0p9999999) y = Sub(F_1, c)",
    ("newest_trees", 21): """a = Round(x) y = M.TreeEnsemble<n_targets=2, aggregate_function=0, tree_roots=[0,2],
        nodes_modes=uint8[3]{6,0,3}, nodes_featureids=[0,1,2], nodes_splits=float[3]{0,0,-1},
        membership_values=float[3]{1,-1,nan}, nodes_truenodeids=[1,0,3], nodes_trueleafs=[0,1,1],
        nodes_falsenodeids=[2,1,4], nodes_falseleafs=[1,1,1], leaf_targetids=[0,1,0,1,0],
        leaf_weights=float[5]{1,-2,3,0.5,-4}>(a)""",
}
GRAPHS |= {(f"activation_{n}", 20): f"{HIDDEN} a = {op}(h) t = Tanh(a)" for n, op in enumerate(ACTIVATIONS.split())}
GRAPHS |= {
    (f"power_{p}", 17): f"a = Abs(x) b = Add(a, F_0p2) t = Pow(b, F_{p})" for p in ["3", "m2", "m0p5", "0p3", "2p5"]
}
GRAPHS |= {(f"reduce_{op}", 18): f"{IMAGE} t = Reduce{op}<keepdims=0>(i, I_1_m1)" for op in REDUCTIONS.split()}
GRAPHS |= {(f"conv_{n}", 17): f"{IMAGE} t = Conv<{given}>(i, W_3_2_2_2, W_3)" for n, given in enumerate(WINDOWS)}
GRAPHS |= {
    (f"pool_{n}", 22): f"{IMAGE} t = {pool}{given}>(i)"
    for n, (pool, given) in enumerate(
        itertools.product(["MaxPool<", "AveragePool<", "AveragePool<count_include_pad=1,"], POOLS)
    )
}
GRAPHS |= {
    (f"pad_{mode}", 19): f'{IMAGE} a = Pad<mode="{mode}">(i, I_2_1_m1_2, F_0p5, I_2_3) t = Tanh(a)'
    for mode in ["constant", "edge", "reflect"]
}
GRAPHS |= {
    (f"resize_{n}", 18): f"{IMAGE} a = Resize<{given}, axes=[2,3]>(i, , , I_7_6) t = Tanh(a)"
    for n, given in enumerate(RESIZES)
}
GRAPHS |= {
    (f"gru_{reset}", 17): f"""{TOKENS} s = Transpose<perm=[1,0,2]>(i)
        a, b = GRU<hidden_size=3, linear_before_reset={reset}, direction="reverse">(s, W_1_9_4, W_1_9_3, W_1_18)
        t = Transpose<perm=[2,0,1,3]>(a)"""
    for reset in [0, 1]
}
GRAPHS |= {
    (f"trees_{mode}", 17): f"""a = Round(x) y = M.TreeEnsembleRegressor<{TREE},
        nodes_modes=["BRANCH_{mode}","BRANCH_{mode}","LEAF","LEAF","LEAF","BRANCH_{mode}","LEAF","LEAF"]>(a)"""
    for mode in ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]
}
