//! Unguessable names.

/// `bytes` of the operating system's randomness, in hexadecimal.
pub fn random(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).expect("the operating system has a random source");
    hex::encode(random)
}

/// An id for something that is stored.
pub fn new_id() -> String {
    random(10)
}
