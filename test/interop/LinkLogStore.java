import io.delta.storage.HadoopFileSystemLogStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.StandardCopyOption;
import java.util.Iterator;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;

/**
 * Gives Spark an atomic commit on a local disk, as it has on HDFS, GCS and Azure. Its own log store looks for the
 * name and then renames, which can overwrite a commit that another process makes in between.
 */
public class LinkLogStore extends HadoopFileSystemLogStore {
  public LinkLogStore(Configuration configuration) {
    super(configuration);
  }

  @Override
  public void write(Path path, Iterator<String> lines, Boolean overwrite, Configuration configuration)
      throws IOException {
    var target = java.nio.file.Path.of(path.toUri().getPath());
    var draft = Files.createTempFile(target.getParent(), ".", ".tmp");
    try {
      Files.write(draft, (Iterable<String>) () -> lines);
      if (overwrite) {
        Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
      } else {
        Files.createLink(target, draft);
      }
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  @Override
  public Boolean isPartialWriteVisible(Path path, Configuration configuration) {
    // So that Spark writes a checkpoint under another name first.
    return true;
  }
}
