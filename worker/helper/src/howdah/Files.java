package howdah;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileAlreadyExistsException;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.ipc.RemoteException;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Serves file-system calls from stdin to stdout, until stdin closes.
 *
 * <p>A message is a count, and then that many fields, each after its length. {@code filesystems/src/delegated.rs} says
 * what the fields are.
 */
public final class Files {
  private static final int BUFFER_BYTES = 1 << 16;

  /** By user and settings. */
  private final Map<List<String>, FileSystem> open = new HashMap<>();

  private Files() {}

  public static void main(String[] arguments) throws IOException {
    DataInputStream calls = new DataInputStream(new BufferedInputStream(System.in));
    DataOutputStream answers = new DataOutputStream(new BufferedOutputStream(System.out));
    System.setOut(System.err);
    // Hadoop's scripts may have printed something first.
    answers.writeBytes("\nhowdah files 1\n");
    Files files = new Files();
    try {
      while (true) {
        answers.flush();
        byte[][] call = new byte[calls.readInt()][];
        for (int index = 0; index < call.length; index++) {
          calls.readFully(call[index] = new byte[calls.readInt()]);
        }
        List<Object> answer = files.answer(call);
        answers.writeInt(answer.size());
        for (Object field : answer) {
          byte[] bytes = field instanceof byte[] ? (byte[]) field : field.toString().getBytes(StandardCharsets.UTF_8);
          answers.writeInt(bytes.length);
          answers.write(bytes);
        }
      }
    } catch (EOFException closed) {
      Runtime.getRuntime().halt(0);
    }
  }

  private static String text(byte[] field) {
    return new String(field, StandardCharsets.UTF_8);
  }

  private List<Object> answer(byte[][] call) {
    List<Object> answer = new ArrayList<>();
    try {
      Path path = new Path(text(call[2]));
      FileSystem files = connect(path, call);
      answer.add("ok");
      perform(files, text(call[0]), path, call[3], answer);
    } catch (Throwable error) {
      answer.clear();
      answer.add(error instanceof RemoteException ? ((RemoteException) error).getClassName() : error.getClass().getName());
      answer.add(String.valueOf(error.getMessage()));
    }
    return answer;
  }

  private FileSystem connect(Path path, byte[][] call) throws Exception {
    // This JVM may outlive its ticket.
    Login.service();
    List<String> key = new ArrayList<>();
    key.add(text(call[1]));
    for (int index = 4; index < call.length; index++) {
      key.add(text(call[index]));
    }
    if (!open.containsKey(key)) {
      Configuration settings = new Configuration();
      for (int index = 1; index + 1 < key.size(); index += 2) {
        settings.set(key.get(index), key.get(index + 1));
      }
      UserGroupInformation user = Login.as(key.get(0));
      try {
        open.put(key, user.doAs((PrivilegedExceptionAction<FileSystem>) () -> path.getFileSystem(settings)));
      } catch (FileNotFoundException error) {
        // What is missing is a key store or a bucket. That says nothing about the path.
        throw new IOException(error.getMessage(), error);
      }
    }
    return open.get(key);
  }

  private static void perform(FileSystem files, String name, Path path, byte[] argument, List<Object> answer)
      throws IOException {
    switch (name) {
      case "status":
        describe("", files.getFileStatus(path), answer);
        break;
      case "list":
        boolean isFolder = files.getFileStatus(path).isDirectory();
        for (FileStatus child : files.listStatus(path)) {
          describe(isFolder ? child.getPath().getName() : "", child, answer);
        }
        break;
      case "read":
        if (files.getFileStatus(path).getLen() <= Long.parseLong(text(argument))) {
          ByteArrayOutputStream content = new ByteArrayOutputStream();
          copy(files.open(path), content);
          answer.add(content.toByteArray());
        }
        break;
      case "download":
        copy(files.open(path), new FileOutputStream(text(argument)));
        break;
      case "write":
        try (OutputStream file = files.create(path, true)) {
          file.write(argument);
        }
        break;
      case "upload":
        copy(new FileInputStream(text(argument)), files.create(path, true));
        break;
      case "mkdirs":
        require(files.mkdirs(path), "the folder was not made");
        break;
      case "delete":
        require(files.delete(path, true) || !files.exists(path), "it was not deleted");
        break;
      case "rename":
        Path target = new Path(path.toUri().getScheme(), path.toUri().getAuthority(), text(argument));
        files.getFileStatus(path);
        if (files.exists(target)) {
          throw new FileAlreadyExistsException(target + " exists");
        }
        require(files.exists(target.getParent()) && files.rename(path, target), "it was not moved to " + target);
        break;
      case "permission":
        files.setPermission(path, new FsPermission(Short.parseShort(text(argument))));
        break;
      case "group":
        files.setOwner(path, null, text(argument));
        break;
      case "replication":
        files.setReplication(path, Short.parseShort(text(argument)));
        break;
      default:
        throw new IOException("no call is named " + name);
    }
  }

  private static void copy(InputStream from, OutputStream to) throws IOException {
    IOUtils.copyBytes(from, to, BUFFER_BYTES, true);
  }

  private static void require(boolean done, String otherwise) throws IOException {
    if (!done) {
      throw new IOException(otherwise);
    }
  }

  private static void describe(String name, FileStatus status, List<Object> answer) {
    answer.add(name);
    answer.add(status.isDirectory() ? "folder" : "file");
    answer.add(Math.max(0, status.getLen()));
    answer.add(Math.max(0, status.getBlockSize()));
    answer.add(Math.max(0, status.getModificationTime()));
    answer.add(status.getPermission().toShort());
  }
}
