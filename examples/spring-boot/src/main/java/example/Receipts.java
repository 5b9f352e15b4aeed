package example;

import java.util.List;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.NativeQuery;
import org.springframework.transaction.annotation.Transactional;

public interface Receipts extends JpaRepository<Receipt, Long> {
  List<Receipt> findByCustomer(String customer);

  /** Leaves the id counter one behind, as a careless import does: the next insert collides. */
  default void importCarelessly() {
    save(new Receipt("cus_imported", "pi_imported"));
    rewindIds();
  }

  @Modifying
  @Transactional
  @NativeQuery("alter table receipt alter column id restart with (select max(id) from receipt)")
  void rewindIds();
}
