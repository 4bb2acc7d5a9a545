/// With the C library's allocator, a fifth of the operator's CPU time goes to `malloc`.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    firesteel::runtime::open_files::raise_limit();
    firesteel::tls::install_provider();
    firesteel::cli::main()
}
