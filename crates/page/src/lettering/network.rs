//! Runs the network.

use std::sync::{Arc, LazyLock};

use rten::{Model, ModelOptions, RunOptions, ThreadPool, ValueView, op_registry};

/// The rows of the input, and the columns of it that make one frame.
pub(super) const HEIGHT: usize = 32;
pub(super) const STRIDE: usize = 4;

static MODEL: LazyLock<Model> = LazyLock::new(|| {
    let mut options = ModelOptions::with_ops(op_registry!(Add, Conv, Gather, Relu, Transpose));
    let loaded = options.prepack_weights(true).load_static_slice(include_bytes!("network.onnx"));
    loaded.expect("the network in the binary is valid")
});

thread_local! {
    /// A word is too little work to share out, and pages that are checked at once must not queue for one pool.
    static POOL: Arc<ThreadPool> = Arc::new(ThreadPool::with_num_threads(1));
}

/// The probabilities for a few columns of the input.
pub(super) struct Frame {
    /// Of no character, and then of each in the alphabet.
    pub(super) classes: Vec<f32>,
    /// Of 300, 400, 500, 600, and 700 or more.
    pub(super) weights: [f32; 5],
    /// Of sans-serif, serif and monospace.
    pub(super) typefaces: [f32; 3],
    /// Of upright and italic.
    pub(super) slants: [f32; 2],
    /// Of no line, an underline and a line through the letters.
    pub(super) rules: [f32; 3],
}

/// `strip` is [`HEIGHT`] rows of ink from 0 to 1, with a multiple of [`STRIDE`] columns.
pub(super) fn run(strip: &[f32]) -> Vec<Frame> {
    let input = ValueView::from_shape([1, 1, HEIGHT, strip.len() / HEIGHT], strip);
    let options = RunOptions::default().with_thread_pool(Some(POOL.with(Arc::clone)));
    let output = MODEL.run_one(input.expect("a strip is whole rows").into(), Some(options));
    let ([_, _, outputs], mut values) = (output.expect("the network takes a strip of any width"))
        .into_shape_vec::<f32, 3>()
        .expect("the network gives frames of numbers");
    let frame = |mut rest: &mut [f32]| {
        let rules = last_head(&mut rest);
        let slants = last_head(&mut rest);
        let typefaces = last_head(&mut rest);
        let weights = last_head(&mut rest);
        to_probabilities(rest);
        Frame { classes: rest.to_vec(), weights, typefaces, slants, rules }
    };
    values.chunks_exact_mut(outputs).map(frame).collect()
}

/// Takes the last `N` outputs off a frame.
fn last_head<const N: usize>(outputs: &mut &mut [f32]) -> [f32; N] {
    let split = std::mem::take(outputs).split_last_chunk_mut();
    let (rest, head) = split.expect("the network has every head");
    *outputs = rest;
    to_probabilities(head);
    *head
}

fn to_probabilities(scores: &mut [f32]) {
    let most = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    scores.iter_mut().for_each(|score| *score = (*score - most).exp());
    let sum: f32 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= sum);
}
