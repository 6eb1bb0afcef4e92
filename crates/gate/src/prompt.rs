//! Assembles the system prompt.

use crate::Task;

pub(crate) fn instructions(task: &dyn Task) -> String {
    task.instructions().to_owned()
}
