//! Stages the files named on the command line, one at a time: `stage_frames PROVIDER/MODEL FILE...`.
#![expect(clippy::print_stdout, reason = "it is a program")]

use veriharness::sequence::{self, Readers, Stager, Task, Variant};
use veriharness::{Budget, Models, Store};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let model = arguments.next().ok_or("name a model, and then the files")?;
    // The default stages are those of C. elegans.
    let task = Task::default();
    let readers = Readers {
        variant: Variant::load("c-elegans".as_ref(), &task)?,
        model: Models::from_environment()?.open(&model.parse()?, None)?,
        critic: None,
        verifies: true,
        budget: Budget(None),
    };
    let record = sequence::open(&Store::at(".veri"), "tonight")?;
    let stager = Stager::new(&task, readers, &record)?;
    for file in arguments {
        let row = stager.next("embryo_1", file.as_ref()).await?;
        println!("frame {}: {:?}", row.frame, row.staged.stage.ok_or(row.staged.failure));
    }
    Ok(sequence::close(&record)?)
}
