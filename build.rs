fn main() {
    // The web app is embedded, and its files get new names whenever it is built.
    println!("cargo::rerun-if-changed=web-demo/dist");
}
