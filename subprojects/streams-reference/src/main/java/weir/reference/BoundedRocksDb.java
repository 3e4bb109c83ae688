package weir.reference;

import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.WriteBufferManager;

/** All stores share 128 MB, of which half may be write buffers. */
public final class BoundedRocksDb implements RocksDBConfigSetter {
  private static final Cache CACHE = new LRUCache(128L << 20, 2, false, 0.4);
  private static final WriteBufferManager BUFFERS = new WriteBufferManager(64L << 20, CACHE);

  @Override
  public void setConfig(String store, Options options, Map<String, Object> settings) {
    var tables = (BlockBasedTableConfig) options.tableFormatConfig();
    tables.setBlockCache(CACHE).setCacheIndexAndFilterBlocks(true).setCacheIndexAndFilterBlocksWithHighPriority(true);
    options.setWriteBufferManager(BUFFERS).setTableFormatConfig(tables);
  }

  @Override
  public void close(String store, Options options) {}
}
