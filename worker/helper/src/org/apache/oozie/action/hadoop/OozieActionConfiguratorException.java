package org.apache.oozie.action.hadoop;

/** What a {@code config-class} throws. Users' compiled classes refer to it by this name. */
public class OozieActionConfiguratorException extends Exception {
  private static final long serialVersionUID = 1L;

  public OozieActionConfiguratorException(String message) {
    super(message);
  }

  public OozieActionConfiguratorException(String message, Throwable cause) {
    super(message, cause);
  }
}
