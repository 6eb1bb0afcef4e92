//! Times the five views of one file, for `against_numpy.py`. Each line of stdin names a job, `pixels` or
//! `png`; each line of stdout is the seconds that it took, from opening the file.
#![expect(clippy::print_stdout, reason = "a benchmark's figures are its output")]

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use veri_volume::{ImageFile, Selection, View};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let (Some(file), Some(out)) = (arguments.next(), arguments.next()) else {
        return Err("run benches/sequence-views/against_numpy.py".into());
    };
    for job in std::io::stdin().lines() {
        let encodes = job? == "png";
        let start = Instant::now();
        let tiff = ImageFile::open(Path::new(&file))?;
        let pictures = tiff.volume(&Selection::default())?.draw(&View::ALL, |picture| {
            (if encodes { picture.png() } else { picture.greys }, picture.name)
        })?;
        let seconds = start.elapsed().as_secs_f64();
        for (png, name) in black_box(pictures).pictures.into_iter().filter(|_| encodes) {
            std::fs::write(Path::new(&out).join(name + ".png"), png)?;
        }
        println!("{seconds}");
    }
    Ok(())
}
