package example;

import io.micronaut.data.annotation.Query;
import io.micronaut.data.jdbc.annotation.JdbcRepository;
import io.micronaut.data.model.query.builder.sql.Dialect;
import io.micronaut.data.repository.CrudRepository;
import java.util.List;

@JdbcRepository(dialect = Dialect.H2)
public interface Receipts extends CrudRepository<Receipt, Long> {
  List<String> findPaymentIntentByCustomer(String customer);

  /** Leaves the id counter one behind, as a careless import does: the next insert collides. */
  default void importCarelessly() {
    save(Receipt.of("cus_imported", "pi_imported"));
    rewindIds();
  }

  @Query(
      value = "alter table receipt alter column id restart with (select max(id) from receipt)",
      readOnly = false)
  void rewindIds();
}
