package dev.isomer.cli;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.targets.Backends;
import dev.isomer.runtime.IsomerException;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;

/** Parses the command line, runs a subcommand, and turns its failure into one message and an exit status. */
@Command(
        name = "isomer",
        description = "A tensor compiler and runtime whose schedules never change a bit of the result.")
public final class Main {
    private static final String LOG_FORMAT = "java.util.logging.SimpleFormatter.format";

    /** The commands that run kernels as soon as they start. */
    private static final Set<String> COMPUTING = Set.of(
            "run",
            "score",
            "verify",
            "embed",
            "rerank",
            "classify",
            "transcribe",
            "infer",
            "serve",
            "demo",
            "bench",
            "explain",
            "tune");

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    @Option(
            names = "--version",
            versionHelp = true,
            description = "Show the version, and that of the arithmetic rules.")
    boolean version;

    private Main() {}

    /** Runs a command, and exits with 0 for success, 2 for bad input, or 1 for anything else. */
    public static void main(String[] given) {
        String[] arguments = Kernel32Call.ON_WINDOWS ? WindowsArguments.ofProcess(given) : given;
        Optional<WindowsStartCache> cache = WindowsStartCache.ofLauncher();
        if (cache.isPresent() && cache.get().runsFromAnother()) {
            System.exit(Restart.WITHOUT_CACHE);
        }
        prepare(arguments);
        int status = run(Terminal.ofProcess(), arguments);
        if (cache.isPresent()) {
            cache.get().renew();
        }
        System.exit(status);
    }

    static void prepare(String[] arguments) {
        if (System.getProperty(LOG_FORMAT) == null) {
            System.setProperty(LOG_FORMAT, "isomer: %5$s%n");
        }
        // Finding the default target links native calls, which another core can do while the command line is read.
        if (arguments.length > 0
                && COMPUTING.contains(arguments[0])
                && Arrays.stream(arguments).noneMatch(word -> word.startsWith("--target"))) {
            Thread.ofPlatform().name("isomer-probe").daemon().start(Backends::fallback);
        }
    }

    static int run(Terminal terminal, String... arguments) {
        try {
            return parser(terminal, arguments).execute(arguments);
        } catch (OutOfMemoryError e) {
            terminal.notice("Out of memory: " + e.getMessage() + ". ISOMER_JAVA_OPTS=-Xmx... raises Java's limit.");
            return ExitCode.SOFTWARE;
        }
    }

    private static CommandLine parser(Terminal terminal, String[] arguments) {
        Map<String, Runnable> commands = new LinkedHashMap<>();
        commands.put("run", new RunCommand(terminal));
        commands.put("score", new ScoreCommand(terminal));
        commands.put("verify", new VerifyCommand(terminal));
        commands.put("embed", new EmbedCommand(terminal));
        commands.put("rerank", new RerankCommand(terminal));
        commands.put("classify", new ClassifyCommand(terminal));
        commands.put("transcribe", new TranscribeCommand(terminal));
        commands.put("tokenize", new TokenizeCommand(terminal));
        commands.put("infer", new InferCommand(terminal));
        commands.put("serve", new ServeCommand(terminal));
        commands.put("demo", new DemoCommand(terminal));
        commands.put("bench", new BenchCommand(terminal));
        commands.put("explain", new ExplainCommand(terminal));
        commands.put("tune", new TuneCommand(terminal));
        commands.put("compile", new CompileCommand(terminal));
        commands.put("export", new ExportCommand(terminal));
        commands.put("audit", new AuditCommand(terminal));
        commands.put("doctor", new DoctorCommand(terminal));
        // Reading a command's annotations takes milliseconds, so those that are not asked for are left out.
        if (arguments.length > 0 && commands.containsKey(arguments[0])) {
            commands.keySet().retainAll(Set.of(arguments[0]));
        }
        CommandLine parser = new CommandLine(new Main());
        commands.forEach(parser::addSubcommand);
        String release =
                Objects.requireNonNullElse(Main.class.getPackage().getImplementationVersion(), "(not from a jar)");
        parser.getCommandSpec().version("isomer " + release + ", arithmetic " + Algorithm.ARITHMETIC_VERSION);
        // A prompt that starts with @ is text, not the name of a file of arguments.
        return parser.setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setUsageHelpWidth(100)
                .setOut(new PrintWriter(terminal.out(), true, StandardCharsets.UTF_8))
                .setExecutionStrategy(parsed -> execute(terminal, parsed))
                .setParameterExceptionHandler((mistake, _) -> misuse(terminal, mistake))
                .setExecutionExceptionHandler((failure, _, _) -> failure(terminal, failure));
    }

    private static int execute(Terminal terminal, ParseResult parsed) {
        ParseResult command = parsed.subcommand();
        try {
            if (command != null && !command.isUsageHelpRequested()) {
                Restart.ifNeeded(command, parsed.originalArgs(), terminal);
                var _ = CommandFiles.check(command.commandSpec());
            }
        } catch (IsomerException refusal) {
            return failure(terminal, refusal);
        }
        return new CommandLine.RunLast().execute(parsed);
    }

    private static int misuse(Terminal terminal, ParameterException mistake) {
        CommandLine command = mistake.getCommandLine();
        String commands = command.getSubcommands().isEmpty()
                ? ""
                : "The commands are "
                        + String.join(", ", command.getSubcommands().keySet()) + ". ";
        terminal.notice(mistake.getMessage() + ". " + commands + "See '"
                + command.getCommandSpec().qualifiedName() + " --help'.");
        return ExitCode.USAGE;
    }

    private static int failure(Terminal terminal, Exception failure) {
        if (failure instanceof CheckFailed) {
            terminal.notice(String.valueOf(failure.getMessage()));
            return ExitCode.SOFTWARE;
        }
        if (!(failure instanceof IsomerException refusal)) {
            failure.printStackTrace(terminal.err());
            return ExitCode.SOFTWARE;
        }
        terminal.notice(String.valueOf(refusal.getMessage()));
        return switch (refusal.reason()) {
            case INVALID_INPUT, UNSUPPORTED, TOO_LONG -> ExitCode.USAGE;
            default -> ExitCode.SOFTWARE;
        };
    }
}
