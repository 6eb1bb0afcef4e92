//! Writes the plainest TIFF that a microscope might: 16-bit grey, one page a slice.

use std::path::PathBuf;

pub struct Stack {
    /// Slices, rows and columns.
    shape: [usize; 3],
    levels: Vec<u16>,
    description: String,
    claimed_side: Option<usize>,
}

impl Stack {
    /// `level` takes z, y and x.
    pub fn new(shape: [usize; 3], level: impl Fn(usize, usize, usize) -> u16) -> Self {
        let [depth, height, width] = shape;
        let at = |index| level(index / width / height, index / width % height, index % width);
        let levels = (0..depth * height * width).map(at).collect();
        Self { shape, levels, description: String::new(), claimed_side: None }
    }

    pub fn described(self, description: &str) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Has its directories give this width and height, whatever the pixels.
    pub fn claiming(self, side: usize) -> Self {
        Self { claimed_side: Some(side), ..self }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let [_, height, width] = self.shape;
        let text = format!("{:<8}\0", self.description);
        let mut bytes = [b"II*\0\0\0\0\0", text.as_bytes()].concat();
        let mut link = 4;
        for slice in self.levels.chunks(height * width) {
            let pixels = bytes.len();
            bytes.extend(slice.iter().flat_map(|level| level.to_le_bytes()));
            let directory = bytes.len() as u32;
            bytes[link..link + 4].copy_from_slice(&directory.to_le_bytes());
            // Each is a tag, a type, a count and a value.
            let entries: [(u16, u16, usize, usize); 7] = [
                (256, 4, 1, self.claimed_side.unwrap_or(width)),
                (257, 4, 1, self.claimed_side.unwrap_or(height)),
                (258, 3, 1, 16),
                (262, 3, 1, 1),
                (270, 2, text.len(), 8),
                (273, 4, 1, pixels),
                (279, 4, 1, 2 * slice.len()),
            ];
            bytes.extend((entries.len() as u16).to_le_bytes());
            for (tag, kind, count, value) in entries {
                bytes.extend([tag, kind].map(u16::to_le_bytes).as_flattened());
                bytes.extend([count as u32, value as u32].map(u32::to_le_bytes).as_flattened());
            }
            link = bytes.len();
            bytes.extend([0; 4]);
        }
        bytes
    }

    /// Makes the folder too, and gives the path back.
    pub fn save(&self, path: PathBuf) -> PathBuf {
        std::fs::create_dir_all(path.parent().expect("a file's path")).expect("a test's folder");
        std::fs::write(&path, self.bytes()).expect("a test's folder");
        path
    }
}
