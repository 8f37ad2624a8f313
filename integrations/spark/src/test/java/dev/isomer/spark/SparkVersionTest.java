package dev.isomer.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.models.Embedder;
import dev.isomer.models.SeededEncoder;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The build runs this on each supported line of Spark. */
@Tag("every-spark")
class SparkVersionTest {
    @Test
    void aTaskEmbedsABatchWithTheEmbeddersBits(@TempDir Path folder) {
        Path model = SeededEncoder.write("bert", folder.resolve("model"));
        List<String> texts = List.of("the sky", "is blue", "the café");
        SparkSession spark = SparkSession.builder()
                .master("local[2]")
                .config("spark.task.cpus", 2)
                .config("spark.ui.enabled", false)
                .config("spark.driver.host", "127.0.0.1")
                .config("spark.driver.bindAddress", "127.0.0.1")
                .config("spark.sql.warehouse.dir", folder.resolve("warehouse").toString())
                .getOrCreate();
        try (Embedder local = Embedder.load(model)) {
            assertThat(spark.version()).isEqualTo(System.getProperty("spark.expected", spark.version()));
            // Spark would compute a local relation on the driver, outside any task.
            Dataset<Row> corpus =
                    spark.createDataset(texts, Encoders.STRING()).toDF("text").repartition(1);
            Dataset<Row> result =
                    new EmbeddingTransformer().setModel(model.toString()).transform(corpus);
            List<Row> rows = result.collectAsList();
            assertThat(result.queryExecution().executedPlan().toString()).contains("EmbedBatches");
            assertThat(rows).hasSameSizeAs(texts);
            for (Row row : rows) {
                assertThat(local.embed(row.getString(0)).vector())
                        .containsExactly(row.<Float>getList(1).toArray(Float[]::new));
            }
        } finally {
            spark.stop();
        }
    }
}
