public class NumbersTest {
    @org.junit.Test
    public void reads() {
        org.junit.Assert.assertEquals(42, new org.json.JSONArray("[42]").getInt(0));
    }
}
