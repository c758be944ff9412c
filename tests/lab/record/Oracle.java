import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.Base64;

/**
 * Answers statements over standard input and output, so that one JVM serves many files.
 *
 * <p>A request is a line: {@code reset}, or a statement in Base64. Its reply is a line too: {@code ok} or
 * {@code error}, a space, and the printed rows or the message in Base64.
 */
abstract class Oracle {
    /** Starts a new session on an empty warehouse. */
    abstract void reset() throws Exception;

    /** Returns what the system's command line prints for the statement. */
    abstract byte[] run(String sql) throws Exception;

    final void serve() throws Exception {
        PrintStream replies = System.out;
        System.setOut(System.err);
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String request; (request = requests.readLine()) != null; ) {
            String status = "ok";
            byte[] body = {};
            try {
                if (request.equals("reset")) {
                    reset();
                } else {
                    body = run(new String(Base64.getDecoder().decode(request), UTF_8));
                }
            } catch (Throwable failure) {
                status = "error";
                body = failure.toString().getBytes(UTF_8);
            }
            replies.println(status + " " + Base64.getEncoder().encodeToString(body));
            replies.flush();
        }
        System.exit(0);
    }
}
