fn main() -> std::process::ExitCode {
    firesteel::cli::main()
}
