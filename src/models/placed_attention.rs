//! Attention with positions added to its queries and keys, as DETR and SAM's decoder have it.

use candle_core::{Result, Tensor};

use crate::nn::{Attention, Linear, Norm, Rows};

/// Tokens, and their positions.
pub type Placed<'a> = (&'a Tensor, &'a Tensor);

/// The norm of the tokens plus what they read from `context`.
pub fn attend_placed(
    attention: &Attention,
    [query, key, value, output]: &[Linear; 4],
    norm: &Norm,
    (tokens, token_positions): Placed,
    (context, context_positions): Placed,
) -> Result<Tensor> {
    let attended = attention.global(
        &Rows::of(tokens).plus(token_positions).linear(query).rounded().run()?,
        &Rows::of(context).plus(context_positions).linear(key).rounded().run()?,
        &Rows::of(context).linear(value).rounded().run()?,
    )?;
    Rows::of(&attended).linear(output).plus(tokens).norm(norm).run()
}
