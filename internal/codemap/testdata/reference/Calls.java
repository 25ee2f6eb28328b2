import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.io.*;
import java.util.*;
import javax.lang.model.element.*;
import javax.tools.*;

/** Lists calls and what javac says that they lead to, in the form that calls_test.go describes. */
public class Calls extends TreePathScanner<Void, Void> {
    private final Trees trees;

    private Calls(Trees trees) {
        this.trees = trees;
    }

    public static void main(String[] args) throws IOException {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        List<String> options = List.of("-proc:none", "-XDshould-stop.ifError=FLOW");
        List<String> files = new BufferedReader(new InputStreamReader(System.in)).lines().toList();
        JavacTask task = (JavacTask) compiler.getTask(null, null, new DiagnosticCollector<>(), options, null,
                compiler.getStandardFileManager(null, null, null).getJavaFileObjectsFromStrings(files));
        Iterable<? extends CompilationUnitTree> units = task.parse();
        task.analyze();
        for (CompilationUnitTree unit : units) {
            System.out.println(unit.getSourceFile().getName());
            new Calls(Trees.instance(task)).scan(unit, null);
        }
    }

    private void print(Tree written, Element target) {
        CompilationUnitTree unit = getCurrentPath().getCompilationUnit();
        long end = trees.getSourcePositions().getEndPosition(unit, written);
        if (end < 0 || target == null) {
            return; // the compiler made it up
        }
        Name name = (target.getKind() == ElementKind.CONSTRUCTOR ? target.getEnclosingElement() : target).getSimpleName();
        String place = "\t0";
        TreePath path = trees.getPath(target);
        if (path != null) {
            CompilationUnitTree home = path.getCompilationUnit();
            long last = trees.getSourcePositions().getEndPosition(home, path.getLeaf());
            place = last < 0 ? place : home.getSourceFile().getName() + "\t" + home.getLineMap().getLineNumber(last - 1);
        }
        System.out.println(String.join("\t", unit.getSourceFile().getName(), "" + unit.getLineMap().getLineNumber(end - 1), name, place, name));
    }

    private void call(Tree written, Element target) {
        print(written, target);
        if (target != null && target.getKind() == ElementKind.CONSTRUCTOR) {
            print(written, target.getEnclosingElement());
        }
    }

    @Override
    public Void visitMethodInvocation(MethodInvocationTree tree, Void unused) {
        call(tree.getMethodSelect(), trees.getElement(getCurrentPath()));
        return super.visitMethodInvocation(tree, unused);
    }

    @Override
    public Void visitMemberReference(MemberReferenceTree tree, Void unused) {
        call(tree, trees.getElement(getCurrentPath()));
        return super.visitMemberReference(tree, unused);
    }

    @Override
    public Void visitNewClass(NewClassTree tree, Void unused) {
        Element target = trees.getElement(getCurrentPath());
        if (tree.getClassBody() != null && target instanceof ExecutableElement constructor) { // its made-up constructor calls the real one
            Tree first = trees.getTree(constructor).getBody().getStatements().get(0);
            call(tree.getIdentifier(), trees.getElement(new TreePath(getCurrentPath(), ((ExpressionStatementTree) first).getExpression())));
            print(tree.getIdentifier(), trees.getElement(new TreePath(getCurrentPath(), tree.getIdentifier())));
        } else {
            call(tree.getIdentifier(), target);
        }
        return super.visitNewClass(tree, unused);
    }
}
