//! The matrices of a run: each distinct row kept once, in memory up to a budget and in a scratch file beyond it.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use crate::{Bytes, Error, Matrix, MatrixId, Result, Row};

/// How many blocks stay in memory: 48 MB of them.
const BLOCKS_IN_MEMORY: usize = 4_000_000;

crate::index_type!(
    /// A row in a [`MatrixStore`].
    RowId
);

#[derive(Debug)]
enum Place {
    Memory(Arc<Row>),
    Scratch { offset: u64 },
}

#[derive(Debug)]
struct StoredRow {
    place: Place,
    blocks: usize,
    total: Bytes,
}

#[derive(Debug)]
struct StoredMatrix {
    rows: Vec<RowId>,
    blocks: u64,
    total: Bytes,
    /// The matrix itself, if all its rows are in memory.
    whole: Option<Arc<Matrix>>,
}

/// Matrices by id, in any order and as often as wanted. Equal matrices have equal ids.
#[derive(Debug)]
pub struct MatrixStore {
    rows: Vec<StoredRow>,
    matrices: Vec<StoredMatrix>,
    row_by_hash: FxHashMap<u128, RowId>,
    matrix_by_hash: FxHashMap<u128, MatrixId>,
    room: usize,
    scratch: Option<Mutex<File>>,
}

impl Default for MatrixStore {
    fn default() -> Self {
        Self::with_room(BLOCKS_IN_MEMORY)
    }
}

fn scratch_error(error: std::io::Error) -> Error {
    Error::new(
        format!("cannot keep the run's messages in {}: {error}", std::env::temp_dir().display()),
        "free some space there, or point TMPDIR at another folder",
    )
}

impl MatrixStore {
    fn with_room(room: usize) -> Self {
        let (row_by_hash, matrix_by_hash) = Default::default();
        Self { rows: Vec::new(), matrices: Vec::new(), row_by_hash, matrix_by_hash, room, scratch: None }
    }

    /// Stores a row, or finds its equal.
    pub fn add_row(&mut self, mut row: Row) -> Result<RowId> {
        let seed = xxh3_128(bytemuck::cast_slice(&row.peers));
        let hash = xxh3_128_with_seed(bytemuck::cast_slice(&row.bytes), seed as u64) ^ seed;
        if let Some(&id) = self.row_by_hash.get(&hash) {
            return Ok(id);
        }
        let (blocks, total) = (row.peers.len(), row.total());
        let place = if blocks <= self.room {
            self.room -= blocks;
            row.peers.shrink_to_fit();
            row.bytes.shrink_to_fit();
            Place::Memory(Arc::new(row))
        } else {
            Place::Scratch { offset: self.spill(&row).map_err(scratch_error)? }
        };
        let id = RowId::at(self.rows.len());
        self.rows.push(StoredRow { place, blocks, total });
        self.row_by_hash.insert(hash, id);
        Ok(id)
    }

    fn spill(&mut self, row: &Row) -> std::io::Result<u64> {
        let file = match &mut self.scratch {
            Some(file) => file,
            none => none.insert(Mutex::new(tempfile::tempfile()?)),
        };
        let file = file.get_mut().unwrap_or_else(PoisonError::into_inner);
        let offset = file.seek(SeekFrom::End(0))?;
        file.write_all(&[bytemuck::cast_slice(&row.peers), bytemuck::cast_slice(&row.bytes)].concat::<u8>())?;
        Ok(offset)
    }

    /// Stores a matrix with a stored row for each member, or finds its equal.
    pub fn add_matrix(&mut self, rows: Vec<RowId>) -> MatrixId {
        let numbers: Vec<u32> = rows.iter().map(|row| row.0).collect();
        *self.matrix_by_hash.entry(xxh3_128(bytemuck::cast_slice(&numbers))).or_insert_with(|| {
            let stored = || rows.iter().map(|row| &self.rows[row.index()]);
            let in_memory = stored().map(|row| match &row.place {
                Place::Memory(row) => Some(row.clone()),
                Place::Scratch { .. } => None,
            });
            let whole = in_memory.collect::<Option<_>>().map(|rows| Arc::new(Matrix::new(rows)));
            let blocks = stored().map(|row| row.blocks as u64).sum();
            let total = stored().map(|row| row.total).sum();
            self.matrices.push(StoredMatrix { rows, blocks, total, whole });
            MatrixId::at(self.matrices.len() - 1)
        })
    }

    /// Stores a matrix from its rows.
    pub fn add(&mut self, rows: impl IntoIterator<Item = Row>) -> Result<MatrixId> {
        let rows = rows.into_iter().map(|row| self.add_row(row)).collect::<Result<_>>()?;
        Ok(self.add_matrix(rows))
    }

    /// The matrix. It fails only if the scratch file does.
    pub fn load(&self, id: MatrixId) -> Result<Arc<Matrix>> {
        let stored = &self.matrices[id.index()];
        if let Some(whole) = &stored.whole {
            return Ok(whole.clone());
        }
        let mut loaded: FxHashMap<RowId, Arc<Row>> = FxHashMap::default();
        for &row in &stored.rows {
            if let std::collections::hash_map::Entry::Vacant(entry) = loaded.entry(row) {
                entry.insert(self.load_row(row).map_err(scratch_error)?);
            }
        }
        Ok(Arc::new(Matrix::new(stored.rows.iter().map(|row| loaded[row].clone()).collect())))
    }

    fn load_row(&self, id: RowId) -> std::io::Result<Arc<Row>> {
        let stored = &self.rows[id.index()];
        let offset = match &stored.place {
            Place::Memory(row) => return Ok(row.clone()),
            Place::Scratch { offset } => *offset,
        };
        let file = self.scratch.as_ref().ok_or(std::io::ErrorKind::NotFound)?;
        let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut peers, mut bytes) = (vec![0u32; stored.blocks], vec![0u64; stored.blocks]);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(bytemuck::cast_slice_mut(&mut peers))?;
        file.read_exact(bytemuck::cast_slice_mut(&mut bytes))?;
        let mut row = Row::with_capacity(stored.blocks);
        peers.into_iter().zip(bytes).for_each(|(peer, bytes)| row.push(peer as usize, Bytes(bytes)));
        Ok(Arc::new(row))
    }

    /// The matrix's number of members.
    pub fn size(&self, id: MatrixId) -> usize {
        self.matrices[id.index()].rows.len()
    }

    /// The matrix's number of non-empty blocks.
    pub fn blocks(&self, id: MatrixId) -> u64 {
        self.matrices[id.index()].blocks
    }

    /// The sum of the matrix's blocks.
    pub fn total(&self, id: MatrixId) -> Bytes {
        self.matrices[id.index()].total
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matrices_come_back_the_same_from_memory_and_from_scratch() {
        let rows = |scale: u64| (0..4).map(move |src| Row::dense((0..4).map(|dst| Bytes(scale * src * dst))));
        let mut store = MatrixStore::with_room(10);
        let ids: Vec<_> = [1, 5, 7, 5].into_iter().map(|scale| store.add(rows(scale)).unwrap()).collect();
        assert!(store.scratch.is_some());
        assert_eq!(ids[1], ids[3]);
        for (id, scale) in [(ids[2], 7), (ids[0], 1), (ids[1], 5)] {
            let matrix = store.load(id).unwrap();
            assert!(rows(scale).enumerate().all(|(src, row)| *matrix.row(src) == row));
            assert_eq!(store.total(id), Bytes(36 * scale));
        }
    }
}
