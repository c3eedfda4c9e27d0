//! A chain of row-wise layers that carries each tile of rows through all of them while it is in
//! cache: a whole MLP, or a convolution with its activation and residual, is one pass over memory.
//!
//! A layer narrower than the row treats the row as several of its own, side by side.

use candle_core::{DType, Result, Tensor, bail};
use parking_lot::Mutex;

use super::activation::gate;
use super::buffer::{Output, Scratch, Table, View, change_in_place};
use super::simd::{add_rows, max_of_rows, turn_rows};
use super::{Activation, Linear, Norm, Patches, SOFTMAX_LANES, device, pool, softmax};

/// With a second buffer and the weights, this fits a core's L2 cache.
const TILE_VALUES: usize = 48 * 1024;
/// Fewer rows than this re-read the weights too often.
const MIN_TILE_ROWS: usize = 48;
/// A multiple of every kernel's block height and of every pooled group.
const TILE_ROW_STEP: usize = 24;

#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Linear(&'a Linear),
    Norm(&'a Norm),
    Activate(Activation),
    Add(&'a Tensor),
    Renew(&'a Tensor, Activation),
    Turn(&'a Tensor),
    MaxPool { rows: usize },
    MaxAcross { parts: usize },
    Softmax,
    Gate,
    Round,
}

impl Step<'_> {
    /// The shape is that of the result.
    pub(super) fn apply_plain(self, mut rows: Tensor, (count, width): (usize, usize)) -> Result<Tensor> {
        if !matches!(self, Step::Linear(_) | Step::Activate(_)) {
            rows = rows.to_dtype(DType::F32)?;
        }
        match self {
            Step::Linear(layer) => layer.apply_plain(&rows),
            Step::Norm(layer) => layer.apply_plain(&rows),
            Step::Activate(activation) => activation.apply_plain(&rows),
            Step::Add(addend) => rows + addend,
            Step::Renew(residual, activation) => {
                let renewed = activation.apply_plain(&(rows + residual)?)?;
                residual.slice_set(&renewed, 0, 0).map(|()| renewed)
            }
            Step::Turn(rotations) => {
                let (halves, waves) = (rows.chunk(2, 1)?, rotations.chunk(2, 1)?);
                Tensor::cat(
                    &[
                        ((&halves[0] * &waves[0])? - (&halves[1] * &waves[1])?)?,
                        ((&halves[1] * &waves[0])? + (&halves[0] * &waves[1])?)?,
                    ],
                    1,
                )
            }
            Step::Gate => rows.narrow(1, 0, width)?.silu()? * rows.narrow(1, width, width)?,
            Step::MaxPool { rows: group } | Step::MaxAcross { parts: group } => {
                // A GPU's reduction is made for long rows, and is far slower over a few values.
                let groups = rows.reshape((count, group, width))?;
                (1..group).try_fold(groups.narrow(1, 0, 1)?, |greatest, member| {
                    greatest.maximum(&groups.narrow(1, member, 1)?)
                })
            }
            Step::Softmax => softmax::plain(&rows.reshape((count, (), SOFTMAX_LANES))?, 1),
            Step::Round => Ok(rows),
        }?
        .reshape((count, width))
    }
}

#[must_use]
#[derive(Clone)]
pub struct Rows<'a> {
    source: &'a Tensor,
    patches: Option<Patches<'a>>,
    steps: Vec<Step<'a>>,
}

impl<'a> Rows<'a> {
    pub fn of(source: &'a Tensor) -> Self {
        Self { source, patches: None, steps: Vec::new() }
    }

    pub fn of_patches(image: &'a Tensor, patches: Patches<'a>) -> Self {
        Self { patches: Some(patches), ..Self::of(image) }
    }

    fn then(mut self, step: Step<'a>) -> Self {
        self.steps.push(step);
        self
    }

    pub fn linear(self, layer: &'a Linear) -> Self {
        self.then(Step::Linear(layer))
    }

    pub fn norm(self, layer: &'a Norm) -> Self {
        self.then(Step::Norm(layer))
    }

    pub fn activate(self, activation: Activation) -> Self {
        self.then(Step::Activate(activation))
    }

    /// Adds a tensor of the chain's shape at this point.
    pub fn plus(self, addend: &'a Tensor) -> Self {
        self.then(Step::Add(addend))
    }

    /// Adds `residual`, activates, and overwrites `residual` with the rows at this point, which spares
    /// a large map a trip through memory. A chain has at most one, and must not read `residual` otherwise.
    pub fn renew(self, residual: &'a mut Tensor, activation: Activation) -> Self {
        self.then(Step::Renew(residual, activation))
    }

    /// Rotary positions: turns the two halves of each row by its cosines, then sines, in `rotations`.
    pub fn turn(self, rotations: &'a Tensor) -> Self {
        self.then(Step::Turn(rotations))
    }

    /// Replaces each run of `rows` rows with their greatest values.
    pub fn max_pool(self, rows: usize) -> Self {
        self.then(Step::MaxPool { rows })
    }

    /// Reads a row as `parts` equal parts, and keeps their greatest values.
    pub fn max_across(self, parts: usize) -> Self {
        self.then(Step::MaxAcross { parts })
    }

    /// Reads a row as `[choices, SOFTMAX_LANES]`, and takes each lane's softmax over the choices.
    pub fn softmax(self) -> Self {
        self.then(Step::Softmax)
    }

    /// SwiGLU: the SiLU of a row's first half, times its second half.
    pub fn gate(self) -> Self {
        self.then(Step::Gate)
    }

    /// Ends a chain whose result only attention or a linear layer will read. If the chain's own
    /// products are in half precision, a GPU may then leave the result in `f16`.
    pub fn rounded(self) -> Self {
        let has_product = self.steps.iter().any(|step| matches!(step, Step::Linear(_)));
        if has_product { self.then(Step::Round) } else { self }
    }

    /// Runs chains side by side, one to a core. It suits chains with too few rows to share.
    pub fn run_all(chains: Vec<Self>) -> Result<Vec<Tensor>> {
        if !device().is_cpu() {
            return chains.into_iter().map(Self::run).collect();
        }
        pool::map_tiles(chains.len(), |index| chains[index].clone().run())?.into_iter().collect()
    }

    pub fn run(self) -> Result<Tensor> {
        let has_plain_weights = self.steps.iter().any(|step| matches!(step, Step::Linear(layer) if layer.is_plain()));
        #[cfg(feature = "cuda")]
        if !has_plain_weights && super::cuda::serves(self.source) {
            pool::yield_point()?;
            return super::cuda::run_chain(self.source, self.patches, &self.steps, &self.shapes()?);
        }
        if has_plain_weights || !self.source.device().is_cpu() { self.run_plain() } else { self.run_fused() }
    }

    /// The shape before each step, and after the last.
    fn shapes(&self) -> Result<Vec<(usize, usize)>> {
        let (rows, width) = self.source.dims2()?;
        let mut shapes = vec![match self.patches {
            Some(patches) if patches.height * patches.width != rows => bail!("the image does not have {rows} pixels"),
            Some(patches) => (patches.count(), width * patches.kernel * patches.kernel),
            None => (rows, width),
        }];
        for (index, step) in self.steps.iter().enumerate() {
            let (rows, width) = shapes[index];
            shapes.push(match step {
                Step::Linear(layer) if width % layer.inputs == 0 => (rows, width / layer.inputs * layer.outputs),
                Step::MaxPool { rows: group } if rows % group == 0 && TILE_ROW_STEP.is_multiple_of(*group) => {
                    (rows / group, width)
                }
                Step::Norm(layer) if width % layer.width() == 0 => (rows, width),
                Step::Renew(residual, _) if residual.dims() == [shapes[0].0, width] && rows == shapes[0].0 => {
                    (rows, width)
                }
                Step::Add(addend) | Step::Turn(addend) if addend.dims() == [rows, width] => (rows, width),
                Step::Softmax if width % SOFTMAX_LANES == 0 => (rows, width),
                Step::MaxAcross { parts } if width % parts == 0 => (rows, width / parts),
                Step::Gate if width % 2 == 0 => (rows, width / 2),
                Step::Activate(_) | Step::Round => (rows, width),
                _ => bail!("step {index} of a chain does not fit {rows} rows of {width}"),
            });
        }
        Ok(shapes)
    }

    pub(super) fn run_plain(self) -> Result<Tensor> {
        pool::yield_point()?;
        let mut rows = match (self.patches, self.steps.first()) {
            // Converted first, since patches repeat each value.
            (Some(patches), Some(Step::Linear(layer))) => {
                patches.extract_plain(&self.source.to_dtype(layer.plain_type())?)?
            }
            (Some(patches), _) => patches.extract_plain(self.source)?,
            (None, _) => self.source.clone(),
        };
        for (step, shape) in self.steps.iter().zip(&self.shapes()?[1..]) {
            rows = step.apply_plain(rows, *shape)?;
        }
        rows.to_dtype(DType::F32)
    }

    fn run_fused(self) -> Result<Tensor> {
        let shapes = self.shapes()?;
        let (total_rows, (output_rows, output_width)) = (shapes[0].0, shapes[self.steps.len()]);
        let tile_rows = tile_rows(total_rows, shapes.iter().map(|shape| shape.1).max().unwrap_or(1));
        let source = View::of(self.source)?;
        let source = source.table()?;
        let operands = self.steps.iter().filter_map(|step| match step {
            Step::Add(addend) | Step::Turn(addend) => Some(View::of(addend)),
            _ => None,
        });
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let operands = operands.iter().map(View::table).collect::<Result<Vec<_>>>()?;
        let output = Output::new(output_rows, output_width);
        let run_tiles = |residuals: Vec<Mutex<&mut [f32]>>| {
            pool::for_each_tile(total_rows.div_ceil(tile_rows), |index| {
                let first = index * tile_rows;
                let count = tile_rows.min(total_rows - first);
                let (steps_done, tile) = match (self.patches, self.steps.first()) {
                    (Some(patches), _) => (0, patches.extract(source, first, count)),
                    (None, Some(Step::Linear(layer))) if layer.inputs == source.width => {
                        (1, layer.apply(source.row_range(first, count)))
                    }
                    (None, _) => (0, source.gather(first..first + count)),
                };
                let mut residual = residuals.get(index).map(Mutex::lock);
                let residual = residual.as_deref_mut().map_or(&mut [][..], |rows| rows);
                let (first, tile) =
                    run_tile(&self.steps[steps_done..], &shapes[steps_done..], &operands, residual, first, tile);
                // SAFETY: tiles cover disjoint rows.
                unsafe { output.write(first * output_width, &tile) };
            })
        };
        match self.steps.iter().find_map(|step| if let Step::Renew(residual, _) = step { Some(residual) } else { None })
        {
            Some(residual) => change_in_place(residual, |values| {
                run_tiles(values.chunks_mut(tile_rows * residual.dim(1)?).map(Mutex::new).collect())
            }),
            None => run_tiles(Vec::new()),
        }?;
        // SAFETY: the tiles cover every row, and all have run.
        unsafe { output.finish() }
    }
}

/// Returns the tile after every step, and the row that it then starts at.
fn run_tile(
    steps: &[Step],
    shapes: &[(usize, usize)],
    operands: &[Table],
    residual: &mut [f32],
    mut first: usize,
    mut tile: Scratch<f32>,
) -> (usize, Scratch<f32>) {
    let mut operands = operands.iter();
    for (step, &(_, width)) in steps.iter().zip(shapes) {
        match *step {
            Step::Linear(layer) => tile = layer.apply(Table::new(&tile, layer.inputs)),
            Step::Norm(layer) => layer.apply(&mut tile),
            Step::Activate(activation) => activation.apply(&mut tile),
            Step::Softmax => softmax::across_choices(&mut tile, width),
            Step::Add(_) | Step::Turn(_) => {
                let operand = operands.next().expect("each such step has a table").row_range(first, tile.len() / width);
                if matches!(step, Step::Add(_)) { add_rows(&mut tile, operand) } else { turn_rows(&mut tile, operand) }
            }
            Step::Renew(_, activation) => {
                add_rows(&mut tile, Table::new(residual, width));
                activation.apply(&mut tile);
                residual.copy_from_slice(&tile);
            }
            Step::MaxPool { rows } => (first, tile) = (first / rows, pooled(&tile, width, rows)),
            Step::Gate => {
                let mut gated = Scratch::new(tile.len() / 2);
                gate(&tile, width, &mut gated);
                tile = gated;
            }
            Step::MaxAcross { parts } => tile = pooled(&tile, width / parts, parts),
            Step::Round => {}
        }
    }
    (first, tile)
}

fn pooled(tile: &[f32], width: usize, group: usize) -> Scratch<f32> {
    let mut pooled = Scratch::new(tile.len() / group);
    max_of_rows(tile, width, group, &mut pooled);
    pooled
}

/// Tiles that fit in cache, and that divide evenly between the threads.
fn tile_rows(total_rows: usize, widest: usize) -> usize {
    let fitting = (TILE_VALUES / widest).max(MIN_TILE_ROWS) / TILE_ROW_STEP * TILE_ROW_STEP;
    let tiles = total_rows.div_ceil(fitting).next_multiple_of(pool::thread_count()).max(1);
    total_rows.div_ceil(tiles).next_multiple_of(TILE_ROW_STEP).max(TILE_ROW_STEP)
}
