package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** The expected words follow from the rules in Microsoft's "Parsing C command-line arguments". */
class WindowsArgumentsTest {
    @Test
    void spacesAndTabsSeparateWordsExceptInQuotes() {
        assertThat(WindowsArguments.split("  run\t \"é  日本\" *.py a\"b c\"d 😀 "))
                .containsExactly("run", "é  日本", "*.py", "ab cd", "😀");
    }

    @Test
    void anEmptyPairOfQuotesIsAWord() {
        assertThat(WindowsArguments.split("\"\" x \"\"")).containsExactly("", "x", "");
    }

    @Test
    void aDoubledQuoteInQuotesIsAQuoteAndTheyGoOn() {
        assertThat(WindowsArguments.split("\"say \"\"hi there\"\" now\" x"))
                .containsExactly("say \"hi there\" now", "x");
    }

    @Test
    void backslashesAreHalvedOnlyBeforeAQuote() {
        assertThat(WindowsArguments.split("\\\\host\\share\\ \"C:\\my dir\\\\\" 1\\\"2 3\\\\\\\"4"))
                .containsExactly("\\\\host\\share\\", "C:\\my dir\\", "1\"2", "3\\\"4");
    }

    @Test
    void anOpenQuoteRunsToTheEnd() {
        assertThat(WindowsArguments.split("x \"y z ")).containsExactly("x", "y z ");
    }
}
