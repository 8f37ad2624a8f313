package example.boot;

import dev.isomer.models.Embedder;
import dev.isomer.models.GenerationOptions;
import dev.isomer.models.Message;
import dev.isomer.models.TextModel;
import java.util.List;
import java.util.StringJoiner;
import org.springframework.boot.Banner;
import org.springframework.boot.CommandLineRunner;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.annotation.Bean;

/** Prints what {@code isomer run} and {@code isomer embed} do for a text, with the models inside its own jar. */
@SpringBootApplication
public class BootApp {
    public static void main(String[] args) {
        new SpringApplicationBuilder(BootApp.class)
                .bannerMode(Banner.Mode.OFF)
                .logStartupInfo(false)
                .run(args)
                .close();
    }

    @Bean
    TextModel model() {
        return TextModel.builder().loadResource(BootApp.class.getClassLoader(), "models/chat");
    }

    @Bean
    Embedder embedder() {
        return Embedder.builder().loadResource(BootApp.class.getClassLoader(), "models/embedder");
    }

    @Bean
    CommandLineRunner job(TextModel model, Embedder embedder) {
        return args -> {
            GenerationOptions options =
                    GenerationOptions.builder().maxTokens(12).build();
            System.out.println(
                    model.chat(List.of(Message.user(args[0])), options).text());
            StringJoiner line = new StringJoiner(" ");
            for (float value : embedder.embed(args[0]).vector()) {
                line.add(Float.toString(value));
            }
            System.out.println(line);
        };
    }
}
