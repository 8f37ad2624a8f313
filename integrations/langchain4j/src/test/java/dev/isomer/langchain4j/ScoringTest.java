package dev.isomer.langchain4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.models.RankedPassage;
import dev.isomer.models.Reranker;
import dev.isomer.models.SeededEncoder;
import dev.langchain4j.model.scoring.request.ScoringRequest;
import dev.langchain4j.rag.content.Content;
import dev.langchain4j.rag.content.aggregator.ReRankingContentAggregator;
import dev.langchain4j.rag.query.Query;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ScoringTest {
    @Test
    void anAggregatorOrdersContentsAsTheRerankerDoes(@TempDir Path folder) {
        List<String> texts = List.of("a b", "c", "b b a", "c a");
        try (Reranker reranker = Reranker.load(SeededEncoder.writeReranker("bert", folder))) {
            List<RankedPassage> expected = reranker.rank("a", texts);
            IsomerScoringModel scoring =
                    IsomerScoringModel.builder().model(reranker).build();
            List<Content> contents = texts.stream().map(Content::from).toList();
            assertThat(new ReRankingContentAggregator(scoring).aggregate(Map.of(Query.from("a"), List.of(contents))))
                    .map(content -> content.textSegment().text())
                    .isEqualTo(expected.stream().map(RankedPassage::text).toList());

            ScoringRequest request =
                    ScoringRequest.builder().query("a").documents(texts).build();
            List<Double> scores = scoring.scoreAsync(request).join().scores();
            expected.forEach(passage -> assertThat(scores.get(passage.index())).isEqualTo(passage.relevance()));

            scoring.close();
            assertThatThrownBy(() -> scoring.score("b", "a")).hasMessageContaining("closed");
            assertThat(reranker.score("a", texts)).hasSize(4);
        }
    }
}
