// Prints how many classes are unsatisfiable once an alignment joins two ontologies.
// Arguments: elk or hermit, the two ontologies, and a file with two IRIs a line.

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import org.semanticweb.owlapi.apibinding.OWLManager;
import org.semanticweb.owlapi.model.*;
import org.semanticweb.owlapi.reasoner.*;

public class Unsatisfiable {
    public static void main(String[] arguments) throws Exception {
        org.apache.log4j.Logger.getRootLogger().setLevel(org.apache.log4j.Level.OFF);
        for (int at = 1; at < arguments.length; at += 3) {
            OWLOntology merged = merge(arguments[at], arguments[at + 1], arguments[at + 2]);
            OWLReasoner reasoner = arguments[0].equals("elk") ? elk(merged) : hermit(merged);
            System.out.println(
                reasoner.isConsistent()
                    ? reasoner.getUnsatisfiableClasses().getEntitiesMinusBottom().size()
                    : merged.getClassesInSignature().size());
            reasoner.dispose();
        }
    }

    static OWLReasoner elk(OWLOntology ontology) {
        return new org.semanticweb.elk.owlapi.ElkReasonerFactory().createReasoner(ontology);
    }

    static OWLReasoner hermit(OWLOntology ontology) {
        var settings = new org.semanticweb.HermiT.Configuration();
        settings.ignoreUnsupportedDatatypes = true;
        return new org.semanticweb.HermiT.Reasoner(settings, ontology);
    }

    static OWLOntology merge(String source, String target, String pairs) throws Exception {
        OWLOntologyManager manager = OWLManager.createOWLOntologyManager();
        OWLDataFactory make = manager.getOWLDataFactory();
        OWLOntology merged = manager.createOntology();
        for (String file : new String[] {source, target}) {
            var part = OWLManager.createOWLOntologyManager().loadOntologyFromOntologyDocument(new File(file));
            manager.addAxioms(merged, part.getAxioms());
        }
        for (String line : Files.readAllLines(Path.of(pairs))) {
            IRI one = IRI.create(line.split("\t")[0]), other = IRI.create(line.split("\t")[1]);
            if (merged.containsClassInSignature(one)) {
                manager.addAxiom(merged, make.getOWLEquivalentClassesAxiom(make.getOWLClass(one), make.getOWLClass(other)));
            } else if (merged.containsObjectPropertyInSignature(one)) {
                manager.addAxiom(merged, make.getOWLEquivalentObjectPropertiesAxiom(make.getOWLObjectProperty(one), make.getOWLObjectProperty(other)));
            } else {
                manager.addAxiom(merged, make.getOWLEquivalentDataPropertiesAxiom(make.getOWLDataProperty(one), make.getOWLDataProperty(other)));
            }
        }
        return merged;
    }
}
