//! The wiki task: pages about a repository, their index, and the verifier that holds them to the code.
