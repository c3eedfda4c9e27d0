//! Groups of queries that each attend to some keys only.

use candle_core::{Result, Tensor, bail};

use super::device;

pub struct Window {
    pub queries: Vec<u32>,
    pub keys: Vec<u32>,
    /// Further keys that are all zero, with values of zero: padding beyond a picture's edge.
    pub zero_keys: usize,
}

/// Every query is in exactly one, and all have as many keys, zero ones included.
pub struct Windows {
    pub(super) list: Vec<Window>,
    /// The windows end to end, each filled up with rows of zeros.
    pub(super) query_rows: Tensor,
    pub(super) key_rows: Tensor,
    /// Where each query is in `query_rows`.
    pub(super) query_places: Tensor,
    /// One past the last key that any window reads.
    pub(super) key_end: usize,
}

/// candle's `index_select` gives zeros for this index.
const ZEROS: u32 = u32::MAX;

impl Windows {
    pub fn new(list: Vec<Window>) -> Result<Self> {
        let key_count = |window: &Window| window.keys.len() + window.zero_keys;
        let Some(keys) =
            list.first().map(key_count).filter(|keys| list.iter().all(|window| key_count(window) == *keys))
        else {
            bail!("the windows differ in size")
        };
        let filled = |rows: fn(&Window) -> &Vec<u32>, count: usize| -> Vec<u32> {
            list.iter()
                .flat_map(|window| rows(window).iter().copied().chain(std::iter::repeat(ZEROS)).take(count))
                .collect()
        };
        let query_counts = || list.iter().map(|window| window.queries.len());
        let query_rows = filled(|window| &window.queries, query_counts().max().unwrap_or(0));
        let mut places = vec![None; query_counts().sum()];
        for (place, query) in (0_u32..).zip(&query_rows).filter(|(_, query)| **query != ZEROS) {
            if places.get_mut(*query as usize).is_none_or(|slot| slot.replace(place).is_some()) {
                bail!("query {query} is out of range or in two windows");
            }
        }
        Ok(Self {
            query_rows: Tensor::new(query_rows, device())?,
            key_rows: Tensor::new(filled(|window| &window.keys, keys), device())?,
            query_places: Tensor::from_iter(places.into_iter().flatten(), device())?,
            key_end: list.iter().flat_map(|window| &window.keys).max().map_or(0, |key| *key as usize + 1),
            list,
        })
    }
}
