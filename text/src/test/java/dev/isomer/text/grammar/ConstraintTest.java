package dev.isomer.text.grammar;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ConstraintTest {
    @Test
    void theMaskAllowsExactlyTheTokensWhoseBytesTheGrammarCanRead() {
        Random random = new Random(3);
        for (List<String> example : SchemaTest.examples()) {
            Grammar grammar = Grammar.schema(example.getFirst());
            Constraint constraint = new Constraint(grammar, Walks.INDEX);
            LazyDfa machine = new LazyDfa();
            DfaState position = grammar.start(machine);
            for (int step = 0; step < 40 && !constraint.finished(); step++) {
                DfaState from = position;
                int[] readable = IntStream.range(0, Walks.SPECIAL)
                        .filter(id -> Walks.TOKENS.get(id).length > 0 && after(from, id, machine) != null)
                        .toArray();
                assertThat(Arrays.stream(Walks.allowed(constraint))
                                .filter(id -> id != Walks.END)
                                .toArray())
                        .as(example.getFirst())
                        .isEqualTo(readable);
                int token = readable[random.nextInt(readable.length)];
                constraint.accept(token);
                position = after(position, token, machine);
            }
        }
    }

    private static DfaState after(DfaState from, int token, LazyDfa machine) {
        DfaState position = from;
        for (byte b : Walks.TOKENS.get(token)) {
            position = position == null ? null : machine.next(position, b & 0xFF);
        }
        return position;
    }

    @Test
    void anEndTokenIsAllowedOnlyOnceTheTextIsComplete() {
        assertThat(Walks.allowed(Walks.after(Grammar.json(), "{\"a\":\"b"))).doesNotContain(Walks.END, Walks.SPECIAL);
        Constraint whole = Walks.after(Grammar.json(), "{}");
        assertThat(Walks.allowed(whole)).containsExactly(Walks.END);
        assertThat(whole.finished()).isTrue();
        Constraint number = Walks.after(Grammar.schema("{\"type\":\"integer\"}"), "12");
        assertThat(Walks.allowed(number)).contains(Walks.END, '3');
        assertThat(number.finished()).isFalse();
    }

    @Test
    void grammarsComposeWithLiteralsAndSpecialTokens() {
        Grammar name = Grammar.choice(List.of(Grammar.literal("ab"), Grammar.literal("abc"), Grammar.literal("")));
        Grammar calls = Grammar.repeat(
                Grammar.sequence(Grammar.token(Walks.SPECIAL), name, Grammar.json()), Grammar.literal("\n"));
        Constraint constraint = new Constraint(calls, Walks.INDEX);
        for (String call : List.of("ab{}", "{}", "abc{\"x\":1}")) {
            assertThat(Walks.allowed(constraint)).containsExactly(Walks.SPECIAL);
            constraint.accept(Walks.SPECIAL);
            call.chars().forEach(constraint::accept);
            assertThat(Walks.allowed(constraint)).containsExactly('\n', Walks.END);
            assertThat(constraint.finished()).isFalse();
            constraint.accept('\n');
        }
    }

    @Test
    void whiteSpaceAndDigitsRunOut() {
        assertThat(Walks.allowed(Walks.after(Grammar.json(), "{\n" + " ".repeat(48))))
                .contains('"')
                .doesNotContain(' ', '\n', '\t');
        assertThat(Walks.allowed(Walks.after(Grammar.json(), "{\"\":0." + "0".repeat(20))))
                .contains('}')
                .doesNotContain('0');
    }

    @Test
    void aLongTextOutlivesWhatTheMachineRemembers() {
        Constraint constraint =
                Walks.after(Grammar.schema("{\"items\":{\"maxLength\":80000}}"), "[\"" + "a".repeat(80_000));
        assertThat(Walks.allowed(constraint)).contains('"').doesNotContain('a');
        "\"]".chars().forEach(constraint::accept);
        assertThat(constraint.finished()).isTrue();
    }

    @Test
    void theIndexKeepsAPatternsMaskButNotItsTables() {
        WeakReference<RegularLanguage> language = masked("^a+$");
        for (int i = 0; i < 10 && !language.refersTo(null); i++) {
            System.gc();
        }
        assertThat(language.get()).isNull();
    }

    private static WeakReference<RegularLanguage> masked(String pattern) {
        GrammarBudget budget = new GrammarBudget();
        RegularLanguage language = RegularLanguage.of(PatternCompiler.compile(pattern, "#", budget), 0, budget);
        StringTerm text = StringTerm.start(language, 0, 9);
        assertThat(Walks.INDEX.within(text, budget)).isSameAs(Walks.INDEX.within(text, budget));
        return new WeakReference<>(language);
    }

    @Test
    void aTokenThatDoesNotFitIsRefusedAndChangesNothing() {
        Constraint constraint = Walks.after(Grammar.json(), "{");
        assertThatThrownBy(() -> constraint.accept(']')).hasMessage("Token 93 does not fit the required format here.");
        constraint.accept('}');
        assertThat(constraint.finished()).isTrue();
    }

    @Test
    void aVocabularyThatCannotSpellTheFormatIsNamed() {
        TokenIndex letters = TokenIndex.of(3, id -> new byte[] {(byte) ('a' + id)}, id -> id == 2);
        assertThatThrownBy(() -> new Constraint(Grammar.json(), letters).mask(new float[3]))
                .hasMessageContaining("vocabulary has no token");
    }
}
