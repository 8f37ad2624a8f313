package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.constantpool.ClassEntry;
import java.lang.classfile.constantpool.PoolEntry;
import java.lang.classfile.constantpool.Utf8Entry;
import java.lang.module.ModuleDescriptor;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The shape of the code, read from the compiled classes of every module that the command uses. */
class ArchitectureTest {
    private static final Path ROOT = Path.of(System.getProperty("isomer.root"));
    private static final Pattern DESCRIPTOR = Pattern.compile("L(dev/isomer/[\\w/$]+)[;<]");

    /** Each module may use those before it, except that {@code formats} and {@code text} use no tensors or kernels. */
    private static final List<String> MODULES =
            List.of("runtime", "compiler", "tensor", "formats", "text", "models", "server", "cli");

    /**
     * Exported classes that call packages which use theirs in turn. Users' programs name them, so they cannot move to a package
     * above those. Their references do not count towards a cycle.
     */
    private static final Set<String> ENTRY_POINTS = Set.of(
            // Its factories make the built-in schedules, which implement it.
            "runtime.Schedule",
            // It writes the recordings of task graphs, which are trace events.
            "runtime.TraceFile",
            // The operators of the algorithm language make its nodes, which are expressions.
            "compiler.Expr",
            "compiler.Functions",
            "compiler.Range",
            "compiler.Reductions",
            "compiler.Source",
            "compiler.Stage",
            // It runs the planner, which reads algorithms.
            "compiler.Planner",
            // It finds the back ends, which implement it.
            "compiler.Target",
            // Their factories make contexts, graphs and tensors, which implement them.
            "tensor.Context",
            "tensor.Graph",
            "tensor.Tensor",
            // It makes the readers and writers of files, which implement it.
            "tensor.SavedFile",
            // Its factories read tokenizers, which implement it.
            "text.Tokenizer",
            // It runs the classifiers, which give the exported Entity.
            "models.Classifier",
            // It runs the encoders, which take the exported Pooling.
            "models.Embedder");

    private static final Set<Reference> REFERENCES = new HashSet<>();

    /** One top-level class's use of another. Names leave out {@code dev.isomer}, and so start with their module's. */
    private record Reference(String from, String to) {
        String fromPackage() {
            return from.substring(0, from.lastIndexOf('.'));
        }

        String toPackage() {
            return to.substring(0, to.lastIndexOf('.'));
        }

        @Override
        public String toString() {
            return from + " -> " + to;
        }
    }

    @BeforeAll
    static void readClasses() throws IOException {
        for (String module : MODULES) {
            List<Path> files = files(ROOT.resolve(module + "/target/classes/dev"), ".class");
            assertThat(files).as("the classes of " + module).isNotEmpty();
            for (Path file : files) {
                REFERENCES.addAll(references(ClassFile.of().parse(file)));
            }
        }
    }

    @Test
    void noPackagesFormACycle() {
        Map<String, List<Reference>> edges = cyclic(ENTRY_POINTS).stream()
                .collect(Collectors.groupingBy(use -> use.fromPackage() + " " + use.toPackage()));
        assertThat(edges.values().stream()
                        .sorted(Comparator.comparingInt(List::size))
                        .map(uses -> uses.subList(0, Math.min(uses.size(), 3)) + " of " + uses.size()))
                .as("references from one package to another on a cycle, the rarest first")
                .isEmpty();
    }

    @Test
    void everyEntryPointWouldCloseACycle() {
        for (String entryPoint : ENTRY_POINTS) {
            Set<String> others = new HashSet<>(ENTRY_POINTS);
            others.remove(entryPoint);
            assertThat(cyclic(others)).as(entryPoint).anyMatch(reference -> reference.from.equals(entryPoint));
        }
    }

    @Test
    void aModuleUsesOnlyThoseBeforeIt() {
        assertThat(REFERENCES)
                .filteredOn(use -> MODULES.indexOf(module(use.to)) > MODULES.indexOf(module(use.from)))
                .isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"formats", "text"})
    void filesAndTextKnowNothingOfTensorsOrKernels(String module) {
        assertThat(REFERENCES)
                .filteredOn(use -> module(use.from).equals(module))
                .isNotEmpty()
                .noneMatch(use -> Set.of("compiler", "tensor").contains(module(use.to)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"compiler", "tensor"})
    void modelsUseOnlyTheExportedApi(String module) throws IOException {
        ModuleDescriptor descriptor = ModuleDescriptor.read(
                ByteBuffer.wrap(Files.readAllBytes(ROOT.resolve(module + "/target/classes/module-info.class"))));
        assertThat(descriptor.exports()).noneMatch(export -> export.targets().contains("dev.isomer.models"));
        assertThat(REFERENCES)
                .filteredOn(use ->
                        module(use.from).equals("models") && module(use.to).equals(module))
                .isNotEmpty()
                .allMatch(use -> use.toPackage().equals(module));
    }

    @Test
    void noTwoClassesShareAName() throws IOException {
        Map<String, List<Path>> byName = new TreeMap<>();
        for (String parent : List.of("", "bench", "integrations", "dist/consumers")) {
            try (var projects = Files.newDirectoryStream(ROOT.resolve(parent))) {
                for (Path project : projects) {
                    for (Path file : files(project.resolve("src/main/java"), ".java")) {
                        String name = file.getFileName().toString();
                        if (!name.endsWith("-info.java")) {
                            byName.computeIfAbsent(name, _ -> new ArrayList<>()).add(ROOT.relativize(file));
                        }
                    }
                }
            }
        }
        assertThat(byName).containsKeys("Schedule.java", "IsomerChatModel.java");
        assertThat(byName.values()).filteredOn(files -> files.size() > 1).isEmpty();
    }

    private static List<Path> files(Path folder, String extension) throws IOException {
        if (!Files.isDirectory(folder)) {
            return List.of();
        }
        try (Stream<Path> files = Files.walk(folder)) {
            return files.filter(file -> file.toString().endsWith(extension)).toList();
        }
    }

    /** Returns the classes of Isomer's that a class names in code or signatures, other than those that it permits. */
    private static List<Reference> references(ClassModel type) {
        Set<String> used = new HashSet<>();
        for (PoolEntry entry : type.constantPool()) {
            if (entry instanceof ClassEntry named && named.asInternalName().startsWith("dev/isomer/")) {
                used.add(topLevel(named.asInternalName()));
            } else if (entry instanceof Utf8Entry text) {
                DESCRIPTOR.matcher(text.stringValue()).results().forEach(found -> used.add(topLevel(found.group(1))));
            }
        }
        type.findAttribute(Attributes.permittedSubclasses())
                .ifPresent(permits -> permits.permittedSubclasses()
                        .forEach(permitted -> used.remove(topLevel(permitted.asInternalName()))));
        String from = topLevel(type.thisClass().asInternalName());
        return used.stream().map(to -> new Reference(from, to)).toList();
    }

    private static String topLevel(String internalName) {
        return internalName
                .substring("dev/isomer/".length())
                .replaceFirst("\\$.*", "")
                .replace('/', '.');
    }

    private static String module(String name) {
        return name.substring(0, name.indexOf('.'));
    }

    /** Returns the references that lie on a cycle of packages. */
    private static List<Reference> cyclic(Set<String> entryPoints) {
        List<Reference> crossing = REFERENCES.stream()
                .filter(use -> !use.fromPackage().equals(use.toPackage()))
                .filter(use -> !entryPoints.contains(use.from))
                .sorted(Comparator.comparing(Reference::toString))
                .toList();
        Map<String, Set<String>> uses = crossing.stream()
                .collect(Collectors.groupingBy(
                        Reference::fromPackage, Collectors.mapping(Reference::toPackage, Collectors.toSet())));
        Map<String, Set<String>> reached = new TreeMap<>();
        return crossing.stream()
                .filter(use -> reached.computeIfAbsent(use.toPackage(), start -> reachable(start, uses))
                        .contains(use.fromPackage()))
                .toList();
    }

    private static Set<String> reachable(String start, Map<String, Set<String>> uses) {
        Set<String> found = new HashSet<>();
        Deque<String> pending = new ArrayDeque<>(List.of(start));
        while (!pending.isEmpty()) {
            for (String next : uses.getOrDefault(pending.pop(), Set.of())) {
                if (found.add(next)) {
                    pending.push(next);
                }
            }
        }
        return found;
    }
}
